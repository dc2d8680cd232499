# yaml-language-server: $schema=units.schema.json
#
# Eight jobs modelled on those of the Sylva project. None of them patches a name.
# The namespaces keycloak, flux-system and sylva-system, and the release's, must exist.
# They are made for Flux or `unitize apply`, which keep their order, so their pods do not wait for each other.
unitize: {version: 1, order_in_pipe: false}
release: {namespace: sylva-system, revision: 1}

cluster:
  name: management-cluster
os_images:
  ubuntu: {url: https://images.example.com/ubuntu-24.04.qcow2}

vars:
  JOB_TARGET_NAMESPACE: '{{ .Release.Namespace }}'

unit_templates:
  kube-job:
    # A Job cannot be changed, so Flux has to replace it.
    kustomization_spec: {path: ./kube-job, force: true}
  once-per-revision:
    vars: {DISCRIMINATOR: '-{{ .Release.Revision }}'}
  keycloak:
    vars: {JOB_NAME: '{{ .Values._unit_name_ }}-job', JOB_TARGET_NAMESPACE: keycloak}
  reaches-management-cluster:
    vars: {JOB_TARGET_NAMESPACE: sylva-system}
    env: {KUBECONFIG_SECRET: '{{ .Values.cluster.name }}-kubeconfig'}

units:
  keycloak-add-client-scope:
    info: {description: Adds the groups client scope to Keycloak}
    unit_templates: [kube-job, keycloak]
    depends_on: {keycloak-add-truststore: true}
    vars: {RUNASUSER: 10000, RUNASGROUP: 10000}
    script: scripts/keycloak-add-client-scope.sh
    env:
      KEYCLOAK_URL: http://keycloak-service.keycloak.svc:8080
      REALM: sylva
      SCOPE: groups
    rules:
    - {apiGroups: [""], resources: [secrets], resourceNames: [keycloak-initial-admin], verbs: [get]}

  keycloak-add-truststore:
    info: {description: Makes Keycloak trust the platform's CA}
    unit_templates: [kube-job, keycloak]
    kustomization_spec:
      _components: [../components/ca-bundle]
    vars: {CERTIFICATE_NAMESPACE: keycloak}
    external: [ConfigMap/kube-job/keycloak-ca-bundle]
    script: scripts/keycloak-add-truststore.sh
    rules:
    - {apiGroups: [""], resources: [secrets], verbs: [create]}
    - {apiGroups: [""], resources: [secrets], resourceNames: [keycloak-truststore], verbs: [get, patch]}
    - {apiGroups: [k8s.keycloak.org], resources: [keycloaks], resourceNames: [keycloak], verbs: [get, patch]}

  cluster-machines-ready:
    info: {description: "Waits for the cluster's machines, again whenever any value changes"}
    unit_templates: [kube-job, once-per-revision]
    depends_on: {root-dependency: true}
    vars: {JOB_CHECKSUM: '{{ .Values | toJson | sha256sum }}'}
    script: scripts/cluster-machines-ready.sh
    env: {CLUSTER_NAME: '{{ .Values.cluster.name }}'}
    rules:
    - {apiGroups: [cluster.x-k8s.io], resources: [machines], verbs: [get, list, watch]}

  os-images-info:
    info: {description: "Publishes facts about the OS images, again whenever their list changes"}
    unit_templates: [kube-job]
    vars:
      JOB_NAME: create-image-info
      JOB_CHECKSUM: '{{ .Values.os_images | toJson | sha256sum }}'
    script: scripts/create-image-info.sh
    env: {OS_IMAGES: '{{ .Values.os_images | toJson }}'}
    rules:
    - {apiGroups: [""], resources: [configmaps], verbs: [create]}
    - {apiGroups: [""], resources: [configmaps], resourceNames: [os-images-info], verbs: [get, patch]}

  root-dependency:
    info: {description: Holds back the units that depend on it until Flux has seen the new revision}
    unit_templates: [kube-job, once-per-revision]
    vars: {JOB_NAME: root-dependency-check}
    script: scripts/root-dependency-check.sh
    env: {REVISION: '{{ .Release.Revision }}'}
    rules:
    - {apiGroups: [kustomize.toolkit.fluxcd.io], resources: [kustomizations], verbs: [list]}

  cluster-creator-login:
    info: {description: Stores a token with which Flux creates clusters}
    unit_templates: [kube-job]
    kustomization_spec: {path: ./cluster-creator-login}
    vars:
      JOB_TARGET_NAMESPACE: flux-system
      # The overlay brings the script, so the default checksum would not cover it.
      JOB_CHECKSUM: '{{ .Files.Get "cluster-creator-login/kube-job.sh" | sha256sum }}'

  management-cluster-configs:
    info: {description: Copies configuration into the management cluster}
    unit_templates: [kube-job, reaches-management-cluster]
    depends_on: {cluster-machines-ready: true, os-images-info: true}
    vars: {JOB_NAME: copy-configs-job}
    script: scripts/copy-configs.sh
    env: {CONFIG_MAPS: os-images-info}
    rules:
    - {apiGroups: [""], resources: [configmaps], verbs: [get]}
    - {apiGroups: [""], resources: [secrets], resourceNames: ['{{ .Values.cluster.name }}-kubeconfig'], verbs: [get]}

  pivot:
    info: {description: Hands the clusters over to the management cluster}
    unit_templates: [kube-job, reaches-management-cluster]
    depends_on: {management-cluster-configs: true}
    kustomization_spec:
      _components: [../components/cluster-role]
    vars: {JOB_NAME: pivot-job}
    script: scripts/pivot.sh
    rules:
    - {apiGroups: [cluster.x-k8s.io], resources: [clusters], verbs: [get, list, patch]}
    - {apiGroups: [""], resources: [secrets], resourceNames: ['{{ .Values.cluster.name }}-kubeconfig'], verbs: [get]}
