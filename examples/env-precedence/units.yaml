# yaml-language-server: $schema=../../units/units.schema.json
unitize: {version: 1}

node_sets:
  gpu: {env_config_map: gpu-nodes-env}
  general: {}

# One for each unit, under the unit's name.
deployments:
  from-deployment: {node_set: gpu, env_config_map: canary-env}
  from-node-set: {node_set: gpu}
  from-default: {node_set: general}

unit_templates:
  deployment:
    kustomization_spec: {path: ../../units/kube-job, force: true}
    vars: {JOB_TARGET_NAMESPACE: default}
    script: deploy.sh
    env_from:
    - configMapRef:
        name: |-
          {{- $deployment := index .Values.deployments .Values._unit_name_ -}}
          {{- $nodeSet := index .Values.node_sets $deployment.node_set -}}
          {{- coalesce $deployment.env_config_map $nodeSet.env_config_map "default-env" -}}

units:
  from-deployment:
    unit_templates: [deployment]
    external: [ConfigMap/kube-job/canary-env]
  from-node-set:
    unit_templates: [deployment]
    external: [ConfigMap/kube-job/gpu-nodes-env]
  from-default:
    unit_templates: [deployment]
    external: [ConfigMap/kube-job/default-env]
