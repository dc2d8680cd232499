apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: retail}
spec:
  sourceRepos: ['https://git.example/shops.git']
  destinations: [{name: in-cluster, namespace: shop-*}]
