apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: from-objects-shop-4be9772a
  namespace: shop
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: from-objects-shop-4be9772a
subjects:
- kind: ServiceAccount
  name: from-objects-shop-4be9772a-sa
  namespace: kube-job
