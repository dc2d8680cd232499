# Written by `unitize render --output-dir`. Edit the source, and render again.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- _shared
- from-objects
- shortcuts
- spec
