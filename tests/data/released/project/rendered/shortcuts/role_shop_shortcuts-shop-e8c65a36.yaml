apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: shortcuts-shop-e8c65a36
  namespace: shop
rules:
- apiGroups:
  - ""
  resourceNames:
  - settings
  resources:
  - configmaps
  verbs:
  - get
