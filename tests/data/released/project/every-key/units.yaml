# Every key of version 1.
unitize: {version: 1, syntax: both}
release: {name: store, namespace: shop, revision: 7}
vars:
  JOB_TARGET_NAMESPACE: '{{ .Release.Namespace }}'
registry: registry.example

unit_templates:
  kube-job:
    kustomization_spec:
      path: ../kube-job
      force: true
      prune: true
      interval: 10m
      _patches:
      - target: {kind: Job}
        patch: '- {op: replace, path: /spec/backoffLimit, value: {{ .Release.Revision }}}'
  hashed:
    hash_suffix: true

units:
  shortcuts:
    enabled: true
    info: {description: Uses each shortcut}
    repo: platform
    unit_templates: [kube-job, hashed]
    depends_on: {spec: true, disabled: false}
    vars: {RUNASUSER: 1500}
    script: greet.sh
    env: {GREETING: 'Hello, {{ .Release.Name }}', VERBOSE: true, RAW: '${NOT_A_VARIABLE}'}
    env_from:
    - {secretRef: {name: token, optional: false}, prefix: API_}
    - configMapRef: {name: '{{ "" }}'}
    image: '{{ .Values.registry }}/tools:1.2'
    rules:
    - {apiGroups: [""], resources: [configmaps], resourceNames: [settings], verbs: [get]}
    allow: [unused-variable]
    external: [Secret/kube-job/token]
  spec:
    unit_templates: [kube-job]
    kustomization_spec:
      targetNamespace: kube-job
      namePrefix: pre-
      nameSuffix: -post
      images: [{name: docker.io/alpine/k8s, newName: registry.example/k8s, newTag: v2}]
      components: [../every-key/component]
      _components: ['{{ "" }}']
      patches:
      - target: {kind: ConfigMap}
        patch: |
          - op: replace
            path: /data/kube-job.sh
            value: |
          {{ .Files.Get "greet.sh" | literal | indent 4 }}
      postBuild:
        substitute:
          JOB_NAME: '{{ .Values._unit_name_ }}-job'
          JOB_CHECKSUM: '{{ .Values | toJson | sha256sum }}'
  from-objects:
    unit_templates: [kube-job, hashed]
    depends_on: [spec]
    script: greet.sh
    kustomization_spec:
      postBuild:
        substituteFrom:
        - {kind: ConfigMap, name: settings}
        - {kind: Secret, name: identity}
        - {kind: ConfigMap, name: absent, optional: true}
  disabled:
    enabled: false
    unit_templates: [kube-job]
