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
  name: hello-default-0eefbbb6-sa
  namespace: kube-job
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: hello-default-0eefbbb6
  namespace: default
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: hello-default-0eefbbb6
  namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: hello-default-0eefbbb6
subjects:
- kind: ServiceAccount
  name: hello-default-0eefbbb6-sa
  namespace: kube-job
---
apiVersion: v1
data:
  kube-job.sh: |
    #!/bin/sh
    set -eu

    echo "${GREETING} from ${HOSTNAME:-a pod}. These ConfigMaps are in ${TARGET_NAMESPACE}:"
    kubectl -n "${TARGET_NAMESPACE}" get configmaps
kind: ConfigMap
metadata:
  name: hello-default-0eefbbb6-cm
  namespace: kube-job
---
apiVersion: v1
data:
  GREETING: Hello
kind: ConfigMap
metadata:
  name: hello-default-0eefbbb6-env
  namespace: kube-job
---
apiVersion: batch/v1
kind: Job
metadata:
  name: hello-default-0eefbbb6
  namespace: kube-job
spec:
  backoffLimit: 4
  template:
    metadata:
      annotations:
        kube-job/checksum: cf8b027ec23cc3699600c589d272f91be403fee522bce08f242cf996858cad0a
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
            name: hello-default-0eefbbb6-env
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
      serviceAccountName: hello-default-0eefbbb6-sa
      volumes:
      - configMap:
          defaultMode: 365
          name: hello-default-0eefbbb6-cm
        name: script
      - emptyDir: {}
        name: tmp
