apiVersion: batch/v1
kind: Job
metadata:
  name: pre-spec-job-shop-post
  namespace: kube-job
spec:
  activeDeadlineSeconds: 60
  backoffLimit: 7
  template:
    metadata:
      annotations:
        kube-job/checksum: 17adc535e77188f79fced95006ba6a9dd933919b8c8e3de815b617e6b7f838c9
      labels:
        app.kubernetes.io/name: kube-job
    spec:
      containers:
      - command:
        - /bin/sh
        - -c
        - exec /opt/kube-job/kube-job.sh
        env:
        - name: HOME
          value: /tmp
        - name: TARGET_NAMESPACE
          value: shop
        image: docker.io/alpine/k8s:1.34.1
        name: kube-job
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 50m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /opt/kube-job
          name: script
          readOnly: true
        - mountPath: /tmp
          name: tmp
        workingDir: /tmp
      restartPolicy: Never
      securityContext:
        runAsGroup: 1000
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: pre-spec-job-shop-sa-post
      volumes:
      - configMap:
          defaultMode: 365
          name: pre-spec-job-shop-cm-post
        name: script
      - emptyDir: {}
        name: tmp
