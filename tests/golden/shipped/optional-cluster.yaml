apiVersion: v1
kind: Namespace
metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    pod-security.kubernetes.io/enforce: restricted
  name: kube-job
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: edge-1-provider
  namespace: kube-job
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: for-cluster-default
  namespace: default
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: for-cluster-default
  namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: for-cluster-default
subjects:
- kind: ServiceAccount
  name: edge-1-provider
  namespace: kube-job
---
apiVersion: v1
data:
  kube-job.sh: |
    #!/bin/sh
    # Reports whom the provider runs as, and for which cluster.
    set -eu

    if [ -n "${CLUSTER_NAME:-}" ]; then
      : "${API_TOKEN:?is missing from the Secret of the cluster}"
    fi
    echo "${PROVIDER} serves ${CLUSTER_NAME:-all clusters}"
    kubectl auth whoami
kind: ConfigMap
metadata:
  name: for-cluster-default-cm
  namespace: kube-job
---
apiVersion: v1
data:
  PROVIDER: inventory
kind: ConfigMap
metadata:
  name: for-cluster-default-env
  namespace: kube-job
---
apiVersion: batch/v1
kind: Job
metadata:
  name: for-cluster-default
  namespace: kube-job
spec:
  backoffLimit: 4
  template:
    metadata:
      annotations:
        kube-job/checksum: 25f4122105387350899efad53f4572723f33c01734a9e5afc993950761231613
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
          value: default
        - name: CLUSTER_NAME
          value: edge-1
        envFrom:
        - secretRef:
            name: edge-1-credentials
        - configMapRef:
            name: for-cluster-default-env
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
      serviceAccountName: edge-1-provider
      volumes:
      - configMap:
          defaultMode: 365
          name: for-cluster-default-cm
        name: script
      - emptyDir: {}
        name: tmp
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: global-provider
  namespace: kube-job
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: without-cluster-default
  namespace: default
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: without-cluster-default
  namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: without-cluster-default
subjects:
- kind: ServiceAccount
  name: global-provider
  namespace: kube-job
---
apiVersion: v1
data:
  kube-job.sh: |
    #!/bin/sh
    # Reports whom the provider runs as, and for which cluster.
    set -eu

    if [ -n "${CLUSTER_NAME:-}" ]; then
      : "${API_TOKEN:?is missing from the Secret of the cluster}"
    fi
    echo "${PROVIDER} serves ${CLUSTER_NAME:-all clusters}"
    kubectl auth whoami
kind: ConfigMap
metadata:
  name: without-cluster-default-cm
  namespace: kube-job
---
apiVersion: v1
data:
  PROVIDER: inventory
kind: ConfigMap
metadata:
  name: without-cluster-default-env
  namespace: kube-job
---
apiVersion: batch/v1
kind: Job
metadata:
  name: without-cluster-default
  namespace: kube-job
spec:
  backoffLimit: 4
  template:
    metadata:
      annotations:
        kube-job/checksum: 25f4122105387350899efad53f4572723f33c01734a9e5afc993950761231613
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
          value: default
        envFrom:
        - configMapRef:
            name: without-cluster-default-env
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
      serviceAccountName: global-provider
      volumes:
      - configMap:
          defaultMode: 365
          name: without-cluster-default-cm
        name: script
      - emptyDir: {}
        name: tmp
