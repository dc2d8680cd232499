apiVersion: v1
kind: ServiceAccount
metadata:
  name: pre-spec-job-shop-sa-post
  namespace: kube-job
