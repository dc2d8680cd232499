apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    unitize/release: shop-dev.shop
    unitize/unit: migrate
  name: migrate-shop-dev-2bad603a-sa
  namespace: shop-dev
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    unitize/release: shop-dev.shop
    unitize/unit: migrate
  name: migrate-shop-dev-2bad603a
  namespace: shop-dev
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    unitize/release: shop-dev.shop
    unitize/unit: migrate
  name: migrate-shop-dev-2bad603a
  namespace: shop-dev
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: migrate-shop-dev-2bad603a
subjects:
- kind: ServiceAccount
  name: migrate-shop-dev-2bad603a-sa
  namespace: shop-dev
---
apiVersion: v1
data:
  001-orders.sql: |
    -- Every file runs again whenever one is added or edited, so each must be safe to repeat.
    create table if not exists orders (id bigint primary key, cents bigint not null);

    create or replace function total_cents() returns numeric
    language sql as $$ select sum(cents) from orders $$;
  kube-job.sh: |
    #!/bin/sh
    set -eu

    for file in /opt/kube-job/*.sql; do
      echo "applying ${file##*/}"
      psql "${DATABASE_URL}" --set ON_ERROR_STOP=1 --single-transaction --file "${file}"
    done
kind: ConfigMap
metadata:
  labels:
    unitize/release: shop-dev.shop
    unitize/unit: migrate
  name: migrate-shop-dev-2bad603a-cm
  namespace: shop-dev
---
apiVersion: batch/v1
kind: Job
metadata:
  labels:
    unitize/release: shop-dev.shop
    unitize/unit: migrate
  name: migrate-shop-dev-2bad603a
  namespace: shop-dev
spec:
  activeDeadlineSeconds: 900
  backoffLimit: 0
  template:
    metadata:
      annotations:
        kube-job/checksum: 2bad603a20e6d55a71e7ce6d6442a1a8394a2259972d9d46fdcded739ca7afc6
      labels:
        app.kubernetes.io/name: kube-job
        unitize/release: shop-dev.shop
        unitize/unit: migrate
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
          value: shop-dev
        envFrom:
        - secretRef:
            name: database
        image: docker.io/library/postgres:17-alpine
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
      serviceAccountName: migrate-shop-dev-2bad603a-sa
      volumes:
      - configMap:
          defaultMode: 365
          name: migrate-shop-dev-2bad603a-cm
        name: script
      - emptyDir: {}
        name: tmp
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    unitize/release: shop-dev.shop
    unitize/unit: analyze
  name: analyze-shop-dev-bb8db251-sa
  namespace: shop-dev
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    unitize/release: shop-dev.shop
    unitize/unit: analyze
  name: analyze-shop-dev-bb8db251
  namespace: shop-dev
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    unitize/release: shop-dev.shop
    unitize/unit: analyze
  name: analyze-shop-dev-bb8db251-wait
  namespace: shop-dev
rules:
- apiGroups:
  - batch
  resourceNames:
  - migrate-shop-dev-2bad603a
  resources:
  - jobs
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    unitize/release: shop-dev.shop
    unitize/unit: analyze
  name: analyze-shop-dev-bb8db251
  namespace: shop-dev
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: analyze-shop-dev-bb8db251
subjects:
- kind: ServiceAccount
  name: analyze-shop-dev-bb8db251-sa
  namespace: shop-dev
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    unitize/release: shop-dev.shop
    unitize/unit: analyze
  name: analyze-shop-dev-bb8db251-wait
  namespace: shop-dev
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: analyze-shop-dev-bb8db251-wait
subjects:
- kind: ServiceAccount
  name: analyze-shop-dev-bb8db251-sa
  namespace: shop-dev
---
apiVersion: v1
data:
  kube-job.sh: |
    #!/bin/sh
    set -eu

    psql "${DATABASE_URL}" --command 'analyze orders'
kind: ConfigMap
metadata:
  labels:
    unitize/release: shop-dev.shop
    unitize/unit: analyze
  name: analyze-shop-dev-bb8db251-cm
  namespace: shop-dev
---
apiVersion: v1
data:
  jobs: |
    migrate-shop-dev-2bad603a shop-dev 2bad603a20e6d55a71e7ce6d6442a1a8394a2259972d9d46fdcded739ca7afc6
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
    unitize/release: shop-dev.shop
    unitize/unit: analyze
  name: analyze-shop-dev-bb8db251-wait
  namespace: shop-dev
---
apiVersion: batch/v1
kind: Job
metadata:
  labels:
    unitize/release: shop-dev.shop
    unitize/unit: analyze
  name: analyze-shop-dev-bb8db251
  namespace: shop-dev
spec:
  activeDeadlineSeconds: 900
  backoffLimit: 4
  template:
    metadata:
      annotations:
        kube-job/checksum: a0056f80994393234693540e63ccf92add93efcf9b985df569b0f8e5158bd60c
      labels:
        app.kubernetes.io/name: kube-job
        unitize/release: shop-dev.shop
        unitize/unit: analyze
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
          value: shop-dev
        envFrom:
        - secretRef:
            name: database
        image: docker.io/library/postgres:17-alpine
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
      serviceAccountName: analyze-shop-dev-bb8db251-sa
      volumes:
      - configMap:
          defaultMode: 365
          name: analyze-shop-dev-bb8db251-cm
        name: script
      - emptyDir: {}
        name: tmp
      - configMap:
          name: analyze-shop-dev-bb8db251-wait
        name: unitize-wait
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    unitize/release: shop-dev.shop
    unitize/unit: backup
  name: backup-shop-dev-sa
  namespace: shop-dev
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    unitize/release: shop-dev.shop
    unitize/unit: backup
  name: backup-shop-dev
  namespace: shop-dev
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    unitize/release: shop-dev.shop
    unitize/unit: backup
  name: backup-shop-dev
  namespace: shop-dev
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: backup-shop-dev
subjects:
- kind: ServiceAccount
  name: backup-shop-dev-sa
  namespace: shop-dev
---
apiVersion: v1
data:
  kube-job.sh: |
    #!/bin/sh
    set -eu

    pg_dump --format custom --file /backups/partial "${DATABASE_URL}"
    mv /backups/partial "/backups/$(date +%F).dump"
    find /backups -maxdepth 1 -name '*.dump' -mtime "+${KEEP_DAYS}" -delete
kind: ConfigMap
metadata:
  labels:
    unitize/release: shop-dev.shop
    unitize/unit: backup
  name: backup-shop-dev-cm
  namespace: shop-dev
---
apiVersion: v1
data:
  KEEP_DAYS: "2"
kind: ConfigMap
metadata:
  labels:
    unitize/release: shop-dev.shop
    unitize/unit: backup
  name: backup-shop-dev-env
  namespace: shop-dev
---
apiVersion: batch/v1
kind: CronJob
metadata:
  labels:
    unitize/release: shop-dev.shop
    unitize/unit: backup
  name: backup-shop-dev
  namespace: shop-dev
spec:
  concurrencyPolicy: Forbid
  jobTemplate:
    metadata:
      labels:
        unitize/release: shop-dev.shop
        unitize/unit: backup
    spec:
      activeDeadlineSeconds: 900
      backoffLimit: 4
      template:
        metadata:
          annotations:
            kube-job/checksum: 2667f35bbb6bf263f663425b8c3253cfee9687aaa1bd9b9147127489fe65b899
          labels:
            app.kubernetes.io/name: kube-job
            unitize/release: shop-dev.shop
            unitize/unit: backup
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
              value: shop-dev
            envFrom:
            - secretRef:
                name: database
            - configMapRef:
                name: backup-shop-dev-env
            image: docker.io/library/postgres:17-alpine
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
            - mountPath: /backups
              name: mount-1
            workingDir: /tmp
          restartPolicy: Never
          securityContext:
            fsGroup: 1000
            runAsGroup: 1000
            runAsNonRoot: true
            runAsUser: 1000
            seccompProfile:
              type: RuntimeDefault
          serviceAccountName: backup-shop-dev-sa
          volumes:
          - configMap:
              defaultMode: 365
              name: backup-shop-dev-cm
            name: script
          - emptyDir: {}
            name: tmp
          - name: mount-1
            persistentVolumeClaim:
              claimName: backups
  schedule: 0 3 * * *
  timeZone: Etc/UTC
