apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    unitize/release: default.shop
    unitize/unit: last
  name: last-default-d60f831f-sa
  namespace: default
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    unitize/release: default.shop
    unitize/unit: last
  name: last-default-d60f831f-wait
  namespace: db
rules:
- apiGroups:
  - batch
  resourceNames:
  - first-db-5f0daa19
  resources:
  - jobs
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    unitize/release: default.shop
    unitize/unit: last
  name: last-default-d60f831f
  namespace: default
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    unitize/release: default.shop
    unitize/unit: last
  name: last-default-d60f831f-wait
  namespace: db
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: last-default-d60f831f-wait
subjects:
- kind: ServiceAccount
  name: last-default-d60f831f-sa
  namespace: default
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    unitize/release: default.shop
    unitize/unit: last
  name: last-default-d60f831f
  namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: last-default-d60f831f
subjects:
- kind: ServiceAccount
  name: last-default-d60f831f-sa
  namespace: default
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
  labels:
    unitize/release: default.shop
    unitize/unit: last
  name: last-default-d60f831f-cm
  namespace: default
---
apiVersion: v1
data:
  jobs: |
    first-db-5f0daa19 db 5f0daa194ee53c7c39872d609ebab084cf94fe429729b4c320c18dd7bb9022cb
  wait.sh: |
    #!/bin/sh
    # Ends with 0 once every Job in the file `jobs` has succeeded, and with 1 as soon as one has failed.
    # A line has a Job's name, namespace and checksum, with `-` for one that is not known.
    # The file is read again in each round, since an edit to a dependency puts another Job into it.
    set -u

    jobs=$(dirname "$0")/jobs
    query='{.spec.template.metadata.annotations.kube-job/checksum}|{.status.conditions[?(@.status=="True")].type}'
    reported=
    while :; do
      report=
      while read -r name namespace checksum; do
        [ "$namespace" != - ] || namespace=
        if ! answer=$(kubectl get jobs.batch "$name" --namespace="$namespace" --output=jsonpath="$query" 2>&1); then
          report="$report $name ($(echo "$answer" | tail -n 1))"
          continue
        fi
        case $checksum:$answer in
        -:* | *:*"$checksum|"*) ;;
        *)
          report="$report $name (the cluster has another version of it)"
          continue
          ;;
        esac
        case " $(echo "$answer" | sed -n 's/.*|//p') " in
        *" Complete "*) ;;
        *" Failed "*)
          echo "the Job $name, which this Job depends on, has failed" >&2
          exit 1
          ;;
        *) report="$report $name" ;;
        esac
      done <"$jobs" || exit 1
      [ -n "$report" ] || exit 0
      [ "$report" = "$reported" ] || echo "waiting for$report"
      reported=$report
      sleep 3
    done
kind: ConfigMap
metadata:
  labels:
    unitize/release: default.shop
    unitize/unit: last
  name: last-default-d60f831f-wait
  namespace: default
---
apiVersion: batch/v1
kind: Job
metadata:
  labels:
    unitize/release: default.shop
    unitize/unit: last
  name: last-default-d60f831f
  namespace: default
spec:
  backoffLimit: 4
  template:
    metadata:
      annotations:
        kube-job/checksum: 3da121cb5429c209cc95c1a3c54b62ca8a9408a16cf597c51e759d1a87426b11
      labels:
        app.kubernetes.io/name: kube-job
        unitize/release: default.shop
        unitize/unit: last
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
      initContainers:
      - command:
        - /bin/sh
        - /opt/unitize-wait/wait.sh
        image: docker.io/alpine/k8s:1.34.1
        name: unitize-wait
        resources:
          limits:
            cpu: 500m
            memory: 256Mi
          requests:
            cpu: 50m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          seccompProfile:
            type: RuntimeDefault
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /opt/unitize-wait
          name: unitize-wait
          readOnly: true
      restartPolicy: Never
      securityContext:
        runAsGroup: 1000
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: last-default-d60f831f-sa
      volumes:
      - configMap:
          defaultMode: 365
          name: last-default-d60f831f-cm
        name: script
      - emptyDir: {}
        name: tmp
      - configMap:
          name: last-default-d60f831f-wait
        name: unitize-wait
