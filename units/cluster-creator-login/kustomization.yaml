# An overlay on kube-job, with two more roles and its own script.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../kube-job
- roles.yaml
configMapGenerator:
# kustomize runs before substitution, so the name must be spelled as in the base.
- name: ${JOB_NAME}-${JOB_TARGET_NAMESPACE:-sylva-system}${DISCRIMINATOR:-}-cm
  namespace: kube-job
  behavior: merge
  files:
  - kube-job.sh
