# Mounts the CA of CERTIFICATE_NAMESPACE at /etc/kube-job/ca/ca.crt.
# A pod mounts only from its own namespace, so the bundle must have been published to kube-job.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
- target: {kind: Job}
  patch: |
    - op: add
      path: /spec/template/spec/volumes/-
      value:
        name: ca-bundle
        configMap:
          name: ${CERTIFICATE_NAMESPACE:-cert-manager}-ca-bundle
    - op: add
      path: /spec/template/spec/containers/0/volumeMounts/-
      value: {name: ca-bundle, mountPath: /etc/kube-job/ca, readOnly: true}
