apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    unitize/release: default.unitize
    unitize/unit: a
  name: a-shop-91c648f4
  namespace: shop
rules:
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    unitize/release: default.unitize
    unitize/unit: a
  name: a-shop-91c648f4
  namespace: shop
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: a-shop-91c648f4
subjects:
- kind: ServiceAccount
  name: app
  namespace: shop
---
apiVersion: v1
data:
  b.sql: |
    select '${X}', $$a$$;
  kube-job.sh: |
    date
kind: ConfigMap
metadata:
  labels:
    unitize/release: default.unitize
    unitize/unit: a
  name: a-shop-91c648f4-cm
  namespace: shop
---
apiVersion: v1
data:
  A: b
kind: ConfigMap
metadata:
  labels:
    unitize/release: default.unitize
    unitize/unit: a
  name: a-shop-91c648f4-env
  namespace: shop
---
apiVersion: batch/v1
kind: Job
metadata:
  labels:
    unitize/release: default.unitize
    unitize/unit: a
  name: a-shop-91c648f4
  namespace: shop
spec:
  activeDeadlineSeconds: 5400
  backoffLimit: 2
  template:
    metadata:
      annotations:
        kube-job/checksum: 91c648f4f57dad62b63db798058a56386d3a2781b523504f200268cb03189777
      labels:
        app.kubernetes.io/name: kube-job
        unitize/release: default.unitize
        unitize/unit: a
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
        - secretRef:
            name: db
        - configMapRef:
            name: a-shop-91c648f4-env
        image: tools:2
        name: kube-job
        resources:
          limits:
            memory: 1Gi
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
        - mountPath: /tls
          name: mount-1
          readOnly: true
        - mountPath: /extra
          name: mount-2
          readOnly: true
        - mountPath: /data
          name: mount-3
        - mountPath: /old
          name: mount-3
          readOnly: true
          subPath: old
        workingDir: /tmp
      restartPolicy: Never
      securityContext:
        runAsGroup: 1000
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: app
      volumes:
      - configMap:
          defaultMode: 365
          name: a-shop-91c648f4-cm
        name: script
      - emptyDir: {}
        name: tmp
      - name: mount-1
        secret:
          secretName: tls
      - configMap:
          name: extra
          optional: true
        name: mount-2
      - name: mount-3
        persistentVolumeClaim:
          claimName: data
