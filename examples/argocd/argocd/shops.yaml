apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: shops}
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
  - git:
      repoURL: https://git.example/shops.git
      revision: HEAD
      directories: [{path: shops/*}]
  template:
    metadata:
      name: 'shop-{{ .path.basename }}'
    spec:
      project: retail
      source:
        repoURL: https://git.example/shops.git
        path: chart
        helm: {valueFiles: ['/{{ .path.path }}/values.yaml']}
      destination: {name: in-cluster, namespace: 'shop-{{ .path.basename }}'}
      syncPolicy:
        automated: {}
        syncOptions: [CreateNamespace=true]
