apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: shortcuts-shop-e8c65a36
  namespace: shop
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: shortcuts-shop-e8c65a36
subjects:
- kind: ServiceAccount
  name: shortcuts-shop-e8c65a36-sa
  namespace: kube-job
