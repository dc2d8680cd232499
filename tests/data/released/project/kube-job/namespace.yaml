# All units share this Namespace. Deleting it deletes the Jobs of every one of them.
apiVersion: v1
kind: Namespace
metadata:
  name: kube-job
  annotations:
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    pod-security.kubernetes.io/enforce: restricted
