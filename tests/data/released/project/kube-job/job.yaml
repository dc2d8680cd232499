apiVersion: batch/v1
kind: Job
metadata:
  name: ${JOB_NAME}-${JOB_TARGET_NAMESPACE:-sylva-system}${DISCRIMINATOR:-}
  namespace: kube-job
# There is no ttlSecondsAfterFinished: Flux would create the deleted Job again, and so run it again.
spec:
  backoffLimit: 4
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kube-job
      annotations:
        # Quotes are gone before Flux substitutes, but text with a line break is printed as a block, in which
        # any value is a string. The break is in the default, so it never reaches the result.
        kube-job/checksum: |-
          ${JOB_CHECKSUM:-
          }
    spec:
      serviceAccountName: ${JOB_NAME}-${JOB_TARGET_NAMESPACE:-sylva-system}${DISCRIMINATOR:-}-sa
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        runAsUser: ${RUNASUSER:-1000}
        runAsGroup: ${RUNASGROUP:-1000}
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: kube-job
        image: ${JOB_IMAGE:-docker.io/alpine/k8s:1.34.1}
        # Through a shell, so that a script runs with or without a #! line.
        command: [/bin/sh, -c, exec /opt/kube-job/kube-job.sh]
        workingDir: /tmp
        env:
        - name: HOME
          value: /tmp
        - name: TARGET_NAMESPACE
          value: ${JOB_TARGET_NAMESPACE:-sylva-system}
        resources:
          requests:
            cpu: 50m
            memory: 64Mi
          limits:
            memory: 512Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - name: script
          mountPath: /opt/kube-job
          readOnly: true
        - name: tmp
          mountPath: /tmp
      volumes:
      - name: script
        configMap:
          name: ${JOB_NAME}-${JOB_TARGET_NAMESPACE:-sylva-system}${DISCRIMINATOR:-}-cm
          defaultMode: 0555
      - name: tmp
        emptyDir: {}
