apiVersion: batch/v1
kind: Job
metadata:
  name: from-objects-shop-4be9772a
  namespace: kube-job
spec:
  backoffLimit: 7
  template:
    metadata:
      annotations:
        kube-job/checksum: ae9bc3685b5dea8ee44e409792b78b0963e9394eea8b3b0542c2006884e567b6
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
        runAsGroup: 3000
        runAsNonRoot: true
        runAsUser: 2000
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: from-objects-shop-4be9772a-sa
      volumes:
      - configMap:
          defaultMode: 365
          name: from-objects-shop-4be9772a-cm
        name: script
      - emptyDir: {}
        name: tmp
