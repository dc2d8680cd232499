apiVersion: v1
kind: ConfigMap
metadata:
  name: ${JOB_NAME}-${JOB_TARGET_NAMESPACE:-sylva-system}${DISCRIMINATOR:-}-cm
  namespace: kube-job
data:
  kube-job.sh: |
    #!/bin/sh
    echo "kube-job: this unit has no script. Set 'script:', or patch /data/kube-job.sh of its ConfigMap." >&2
    exit 1
