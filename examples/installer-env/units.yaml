# yaml-language-server: $schema=../../units/units.schema.json
unitize: {version: 1}

units:
  installer:
    kustomization_spec:
      path: ../../units/kube-job
      force: true
      _patches:
      # With the shared Namespace in the output, `kubectl delete` would take every unit's Jobs with it.
      - patch: |
          $patch: delete
          apiVersion: v1
          kind: Namespace
          metadata:
            name: kube-job
    vars: {JOB_TARGET_NAMESPACE: default}
    script: install.sh
    env:
      CONTAINER_RUNTIME: docker
      ENABLE_METRICS: "true"
      HTTP_PROXY_URL: ""
      NODE_GROUP: "004"
    rules:
    - {apiGroups: [""], resources: [configmaps], verbs: [create]}
    - {apiGroups: [""], resources: [configmaps], resourceNames: [agent-settings], verbs: [get, patch]}
