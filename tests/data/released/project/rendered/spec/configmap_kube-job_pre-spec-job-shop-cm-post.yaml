apiVersion: v1
data:
  kube-job.sh: |-
    #!/bin/sh
    echo "${GREETING} from $$"
kind: ConfigMap
metadata:
  name: pre-spec-job-shop-cm-post
  namespace: kube-job
