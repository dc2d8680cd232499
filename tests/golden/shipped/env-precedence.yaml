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
  name: from-deployment-default-sa
  namespace: kube-job
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: from-deployment-default
  namespace: default
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: from-deployment-default
  namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: from-deployment-default
subjects:
- kind: ServiceAccount
  name: from-deployment-default-sa
  namespace: kube-job
---
apiVersion: v1
data:
  kube-job.sh: |
    #!/bin/sh
    # Reports the settings that a deployment would run with.
    set -eu

    echo "deploying with ${FORKS:-5} forks at verbosity ${VERBOSITY:-0}"
kind: ConfigMap
metadata:
  name: from-deployment-default-cm
  namespace: kube-job
---
apiVersion: batch/v1
kind: Job
metadata:
  name: from-deployment-default
  namespace: kube-job
spec:
  backoffLimit: 4
  template:
    metadata:
      annotations:
        kube-job/checksum: 92ede16054e4ce08b6d6fe129a627c5e3a4e39183fe39c4f714f4ea6a5d6fd57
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
            name: canary-env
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
      serviceAccountName: from-deployment-default-sa
      volumes:
      - configMap:
          defaultMode: 365
          name: from-deployment-default-cm
        name: script
      - emptyDir: {}
        name: tmp
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: from-node-set-default-sa
  namespace: kube-job
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: from-node-set-default
  namespace: default
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: from-node-set-default
  namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: from-node-set-default
subjects:
- kind: ServiceAccount
  name: from-node-set-default-sa
  namespace: kube-job
---
apiVersion: v1
data:
  kube-job.sh: |
    #!/bin/sh
    # Reports the settings that a deployment would run with.
    set -eu

    echo "deploying with ${FORKS:-5} forks at verbosity ${VERBOSITY:-0}"
kind: ConfigMap
metadata:
  name: from-node-set-default-cm
  namespace: kube-job
---
apiVersion: batch/v1
kind: Job
metadata:
  name: from-node-set-default
  namespace: kube-job
spec:
  backoffLimit: 4
  template:
    metadata:
      annotations:
        kube-job/checksum: 92ede16054e4ce08b6d6fe129a627c5e3a4e39183fe39c4f714f4ea6a5d6fd57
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
            name: gpu-nodes-env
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
      serviceAccountName: from-node-set-default-sa
      volumes:
      - configMap:
          defaultMode: 365
          name: from-node-set-default-cm
        name: script
      - emptyDir: {}
        name: tmp
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: from-default-default-sa
  namespace: kube-job
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: from-default-default
  namespace: default
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: from-default-default
  namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: from-default-default
subjects:
- kind: ServiceAccount
  name: from-default-default-sa
  namespace: kube-job
---
apiVersion: v1
data:
  kube-job.sh: |
    #!/bin/sh
    # Reports the settings that a deployment would run with.
    set -eu

    echo "deploying with ${FORKS:-5} forks at verbosity ${VERBOSITY:-0}"
kind: ConfigMap
metadata:
  name: from-default-default-cm
  namespace: kube-job
---
apiVersion: batch/v1
kind: Job
metadata:
  name: from-default-default
  namespace: kube-job
spec:
  backoffLimit: 4
  template:
    metadata:
      annotations:
        kube-job/checksum: 92ede16054e4ce08b6d6fe129a627c5e3a4e39183fe39c4f714f4ea6a5d6fd57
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
            name: default-env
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
      serviceAccountName: from-default-default-sa
      volumes:
      - configMap:
          defaultMode: 365
          name: from-default-default-cm
        name: script
      - emptyDir: {}
        name: tmp
