# Swaps the Role and its binding for cluster-wide ones of the same name.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- rbac.yaml
patches:
- target: {kind: Role|RoleBinding}
  patch: |
    $patch: delete
    apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata:
      name: chosen-by-the-target
