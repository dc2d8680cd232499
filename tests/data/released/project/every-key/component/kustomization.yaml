apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
- target: {kind: Job}
  patch: '- {op: add, path: /spec/activeDeadlineSeconds, value: 60}'
