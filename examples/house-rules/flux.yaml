apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: shop, namespace: flux-system}
spec:
  path: ./examples/house-rules/shop
  sourceRef: {kind: GitRepository, name: flux-system}
