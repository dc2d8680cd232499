apiVersion: v1
kind: ConfigMap
metadata:
  name: cluster-settings
  namespace: flux-system
data:
  CLUSTER_NAME: edge-1
---
# The least a unit needs: a name and a script.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: hello
  namespace: flux-system
spec:
  interval: 1h
  prune: true
  force: true
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./units/kube-job
  postBuild:
    substitute:
      JOB_NAME: hello
    substituteFrom:
    - {kind: ConfigMap, name: cluster-settings}
  patches:
  - target: {kind: ConfigMap}
    patch: |
      - op: replace
        path: /data/kube-job.sh
        value: |
          #!/bin/sh
          echo "Hello from ${CLUSTER_NAME}"
---
# Permissions in another namespace, and shell variables that $$ keeps from Flux.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: count-pods
  namespace: flux-system
spec:
  interval: 1h
  prune: true
  force: true
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./units/kube-job
  dependsOn:
  - name: hello
  postBuild:
    substitute:
      JOB_NAME: count-pods
      JOB_TARGET_NAMESPACE: default
      RUNASUSER: "10000"
      RUNASGROUP: "10000"
  patches:
  - target: {kind: Role}
    patch: |
      - op: add
        path: /rules/-
        value: {apiGroups: [""], resources: [pods], verbs: [list]}
  - target: {kind: ConfigMap}
    patch: |
      - op: replace
        path: /data/kube-job.sh
        value: |
          #!/bin/bash
          set -euo pipefail
          count=$(kubectl -n "$${TARGET_NAMESPACE}" get pods -o name | wc -l)
          echo "$${count} pods"
---
# A new DISCRIMINATOR makes a new Job; a new JOB_CHECKSUM makes Flux replace this one.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: report-version
  namespace: flux-system
spec:
  interval: 1h
  prune: true
  force: true
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./units/kube-job
  postBuild:
    substitute:
      JOB_NAME: report-version
      DISCRIMINATOR: "-2"
      JOB_CHECKSUM: "20240101"
  patches:
  - target: {kind: ConfigMap}
    patch: |
      - op: replace
        path: /data/kube-job.sh
        value: |
          #!/bin/sh
          kubectl version
