apiVersion: batch/v1
kind: Job
metadata:
  name: shortcuts-shop-e8c65a36
  namespace: kube-job
spec:
  backoffLimit: 7
  template:
    metadata:
      annotations:
        kube-job/checksum: 80490cf725ef90272a178c7ebc35db9f7844586ae47a5119d0a9444c84436673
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
        envFrom:
        - prefix: API_
          secretRef:
            name: token
            optional: false
        - configMapRef:
            name: shortcuts-shop-e8c65a36-env
        image: registry.example/tools:1.2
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
        runAsUser: 1500
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: shortcuts-shop-e8c65a36-sa
      volumes:
      - configMap:
          defaultMode: 365
          name: shortcuts-shop-e8c65a36-cm
        name: script
      - emptyDir: {}
        name: tmp
