apiVersion: v1
kind: ConfigMap
metadata:
  name: $<JOB_NAME:-report>-$<SITE:-main>-cm
  namespace: $<JOB_NAMESPACE:-default>
data:
  kube-job.sh: |
    set -euo pipefail
    folders=(/etc /usr /var)
    echo "process $$ looks at ${#folders[@]} folders in $<SITE:-main>"
    for folder in "${folders[@]}"; do
      size=$(du -sk "${folder}" 2>/dev/null || true)
      echo "${folder#/}: ${size%%[[:space:]]*} ${UNIT:-KiB}"
    done
---
apiVersion: batch/v1
kind: Job
metadata:
  name: $<JOB_NAME:-report>-$<SITE:-main>
  namespace: $<JOB_NAMESPACE:-default>
spec:
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: report
        image: docker.io/library/bash:5.2
        command: [bash, /opt/kube-job/kube-job.sh]
        securityContext:
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: script, mountPath: /opt/kube-job}
      volumes:
      - name: script
        configMap:
          name: $<JOB_NAME:-report>-$<SITE:-main>-cm
