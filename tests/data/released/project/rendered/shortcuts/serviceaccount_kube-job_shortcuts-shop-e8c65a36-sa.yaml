apiVersion: v1
kind: ServiceAccount
metadata:
  name: shortcuts-shop-e8c65a36-sa
  namespace: kube-job
