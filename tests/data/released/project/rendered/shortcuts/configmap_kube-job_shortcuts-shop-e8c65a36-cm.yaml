apiVersion: v1
data:
  kube-job.sh: |
    #!/bin/sh
    echo "${GREETING} from $$"
kind: ConfigMap
metadata:
  name: shortcuts-shop-e8c65a36-cm
  namespace: kube-job
