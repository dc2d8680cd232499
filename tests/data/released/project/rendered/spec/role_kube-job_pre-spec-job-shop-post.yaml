apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pre-spec-job-shop-post
  namespace: kube-job
rules: []
