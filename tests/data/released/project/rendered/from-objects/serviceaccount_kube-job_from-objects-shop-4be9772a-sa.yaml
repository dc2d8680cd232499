apiVersion: v1
kind: ServiceAccount
metadata:
  name: from-objects-shop-4be9772a-sa
  namespace: kube-job
