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
  name: hello-sylva-system-sa
  namespace: kube-job
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: hello-sylva-system
  namespace: sylva-system
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: hello-sylva-system
  namespace: sylva-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: hello-sylva-system
subjects:
- kind: ServiceAccount
  name: hello-sylva-system-sa
  namespace: kube-job
---
apiVersion: v1
data:
  kube-job.sh: |-
    #!/bin/sh
    echo "Hello from edge-1"
kind: ConfigMap
metadata:
  name: hello-sylva-system-cm
  namespace: kube-job
---
apiVersion: batch/v1
kind: Job
metadata:
  name: hello-sylva-system
  namespace: kube-job
spec:
  backoffLimit: 4
  template:
    metadata:
      annotations:
        kube-job/checksum: ""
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
          value: sylva-system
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
      serviceAccountName: hello-sylva-system-sa
      volumes:
      - configMap:
          defaultMode: 365
          name: hello-sylva-system-cm
        name: script
      - emptyDir: {}
        name: tmp
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: count-pods-default-sa
  namespace: kube-job
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: count-pods-default
  namespace: default
rules:
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: count-pods-default
  namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: count-pods-default
subjects:
- kind: ServiceAccount
  name: count-pods-default-sa
  namespace: kube-job
---
apiVersion: v1
data:
  kube-job.sh: |-
    #!/bin/bash
    set -euo pipefail
    count=$(kubectl -n "${TARGET_NAMESPACE}" get pods -o name | wc -l)
    echo "${count} pods"
kind: ConfigMap
metadata:
  name: count-pods-default-cm
  namespace: kube-job
---
apiVersion: batch/v1
kind: Job
metadata:
  name: count-pods-default
  namespace: kube-job
spec:
  backoffLimit: 4
  template:
    metadata:
      annotations:
        kube-job/checksum: ""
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
        runAsGroup: 10000
        runAsNonRoot: true
        runAsUser: 10000
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: count-pods-default-sa
      volumes:
      - configMap:
          defaultMode: 365
          name: count-pods-default-cm
        name: script
      - emptyDir: {}
        name: tmp
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: report-version-sylva-system-2-sa
  namespace: kube-job
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: report-version-sylva-system-2
  namespace: sylva-system
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: report-version-sylva-system-2
  namespace: sylva-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: report-version-sylva-system-2
subjects:
- kind: ServiceAccount
  name: report-version-sylva-system-2-sa
  namespace: kube-job
---
apiVersion: v1
data:
  kube-job.sh: |-
    #!/bin/sh
    kubectl version
kind: ConfigMap
metadata:
  name: report-version-sylva-system-2-cm
  namespace: kube-job
---
apiVersion: batch/v1
kind: Job
metadata:
  name: report-version-sylva-system-2
  namespace: kube-job
spec:
  backoffLimit: 4
  template:
    metadata:
      annotations:
        kube-job/checksum: "20240101"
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
          value: sylva-system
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
      serviceAccountName: report-version-sylva-system-2-sa
      volumes:
      - configMap:
          defaultMode: 365
          name: report-version-sylva-system-2-cm
        name: script
      - emptyDir: {}
        name: tmp
