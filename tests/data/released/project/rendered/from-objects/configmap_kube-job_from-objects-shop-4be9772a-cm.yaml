apiVersion: v1
data:
  kube-job.sh: |
    #!/bin/sh
    echo "${GREETING} from $$"
kind: ConfigMap
metadata:
  name: from-objects-shop-4be9772a-cm
  namespace: kube-job
