# yaml-language-server: $schema=../../units/units.schema.json
unitize: {version: 1}

# The cluster of each unit that has one.
clusters:
  for-cluster: edge-1

unit_templates:
  provider:
    kustomization_spec:
      path: ../../units/kube-job
      force: true
      _patches:
      # kustomize carries the new name over to the Job and the RoleBinding.
      - target: {kind: ServiceAccount}
        patch: |
          - op: replace
            path: /metadata/name
            value: {{ get .Values.clusters .Values._unit_name_ | default "global" }}-provider
      # Empty without a cluster, and then dropped.
      - target: {kind: Job}
        patch: |
          {{- with get .Values.clusters .Values._unit_name_ }}
          - op: add
            path: /spec/template/spec/containers/0/env/-
            value: {name: CLUSTER_NAME, value: {{ quote . }}}
          {{- end }}
    vars: {JOB_TARGET_NAMESPACE: default}
    script: provider.sh
    env: {PROVIDER: inventory}
    env_from:
    # An entry with an empty name is dropped too.
    - secretRef:
        name: '{{ with get .Values.clusters .Values._unit_name_ }}{{ . }}-credentials{{ end }}'

units:
  for-cluster:
    unit_templates: [provider]
    external: [Secret/kube-job/edge-1-credentials]
  without-cluster:
    unit_templates: [provider]
