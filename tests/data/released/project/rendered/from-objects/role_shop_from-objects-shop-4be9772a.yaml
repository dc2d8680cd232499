apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: from-objects-shop-4be9772a
  namespace: shop
rules: []
