apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: pre-spec-job-shop-post
  namespace: kube-job
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: pre-spec-job-shop-post
subjects:
- kind: ServiceAccount
  name: pre-spec-job-shop-sa-post
  namespace: kube-job
