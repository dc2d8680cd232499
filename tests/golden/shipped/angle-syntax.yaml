apiVersion: v1
data:
  kube-job.sh: |
    set -euo pipefail
    folders=(/etc /usr /var)
    echo "process $$ looks at ${#folders[@]} folders in paris"
    for folder in "${folders[@]}"; do
      size=$(du -sk "${folder}" 2>/dev/null || true)
      echo "${folder#/}: ${size%%[[:space:]]*} ${UNIT:-KiB}"
    done
kind: ConfigMap
metadata:
  name: disk-report-paris-cm
  namespace: default
---
apiVersion: batch/v1
kind: Job
metadata:
  name: disk-report-paris
  namespace: default
spec:
  template:
    spec:
      automountServiceAccountToken: false
      containers:
      - command:
        - bash
        - /opt/kube-job/kube-job.sh
        image: docker.io/library/bash:5.2
        name: report
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - mountPath: /opt/kube-job
          name: script
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile:
          type: RuntimeDefault
      volumes:
      - configMap:
          name: disk-report-paris-cm
        name: script
