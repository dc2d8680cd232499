# A Job that runs one script, with its own identity and permissions.
# Every name is derived from JOB_NAME, JOB_TARGET_NAMESPACE and DISCRIMINATOR, so no unit has to patch one.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- namespace.yaml
- rbac.yaml
- script.yaml
- job.yaml
