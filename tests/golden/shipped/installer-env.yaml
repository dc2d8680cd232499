apiVersion: v1
kind: ServiceAccount
metadata:
  name: installer-default-sa
  namespace: kube-job
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: installer-default
  namespace: default
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - create
- apiGroups:
  - ""
  resourceNames:
  - agent-settings
  resources:
  - configmaps
  verbs:
  - get
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: installer-default
  namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: installer-default
subjects:
- kind: ServiceAccount
  name: installer-default-sa
  namespace: kube-job
---
apiVersion: v1
data:
  kube-job.sh: |
    #!/usr/bin/env bash
    # Installs the settings that a node agent reads.
    set -euo pipefail

    settings=("runtime=${CONTAINER_RUNTIME}" "metrics=${ENABLE_METRICS}" "group=${NODE_GROUP}")
    [[ -z ${HTTP_PROXY_URL} ]] || settings+=("proxy=${HTTP_PROXY_URL}")
    kubectl -n "${TARGET_NAMESPACE}" create configmap agent-settings "${settings[@]/#/--from-literal=}" \
      --dry-run=client -o yaml | kubectl apply --server-side -f -
kind: ConfigMap
metadata:
  name: installer-default-cm
  namespace: kube-job
---
apiVersion: v1
data:
  CONTAINER_RUNTIME: docker
  ENABLE_METRICS: "true"
  HTTP_PROXY_URL: ""
  NODE_GROUP: "004"
kind: ConfigMap
metadata:
  name: installer-default-env
  namespace: kube-job
---
apiVersion: batch/v1
kind: Job
metadata:
  name: installer-default
  namespace: kube-job
spec:
  backoffLimit: 4
  template:
    metadata:
      annotations:
        kube-job/checksum: fe11d6b94dac97efa46dd15ab33517bedaf9085ae4038cc31c6fbfceedee5344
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
            name: installer-default-env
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
      serviceAccountName: installer-default-sa
      volumes:
      - configMap:
          defaultMode: 365
          name: installer-default-cm
        name: script
      - emptyDir: {}
        name: tmp
