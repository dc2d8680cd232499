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
  name: pre-spec-job-shop-sa-post
  namespace: kube-job
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pre-spec-job-shop-post
  namespace: kube-job
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: pre-spec-job-shop-post
  namespace: kube-job
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: pre-spec-job-shop-post
subjects:
- kind: ServiceAccount
  name: pre-spec-job-shop-sa-post
  namespace: kube-job
---
apiVersion: v1
data:
  kube-job.sh: |-
    #!/bin/sh
    echo "${GREETING} from $$"
kind: ConfigMap
metadata:
  name: pre-spec-job-shop-cm-post
  namespace: kube-job
---
apiVersion: batch/v1
kind: Job
metadata:
  name: pre-spec-job-shop-post
  namespace: kube-job
spec:
  activeDeadlineSeconds: 60
  backoffLimit: 7
  template:
    metadata:
      annotations:
        kube-job/checksum: 17adc535e77188f79fced95006ba6a9dd933919b8c8e3de815b617e6b7f838c9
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
        runAsGroup: 1000
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: pre-spec-job-shop-sa-post
      volumes:
      - configMap:
          defaultMode: 365
          name: pre-spec-job-shop-cm-post
        name: script
      - emptyDir: {}
        name: tmp
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: shortcuts-shop-e8c65a36-sa
  namespace: kube-job
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: shortcuts-shop-e8c65a36
  namespace: shop
rules:
- apiGroups:
  - ""
  resourceNames:
  - settings
  resources:
  - configmaps
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: shortcuts-shop-e8c65a36
  namespace: shop
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: shortcuts-shop-e8c65a36
subjects:
- kind: ServiceAccount
  name: shortcuts-shop-e8c65a36-sa
  namespace: kube-job
---
apiVersion: v1
data:
  kube-job.sh: |
    #!/bin/sh
    echo "${GREETING} from $$"
kind: ConfigMap
metadata:
  name: shortcuts-shop-e8c65a36-cm
  namespace: kube-job
---
apiVersion: v1
data:
  GREETING: Hello, store
  RAW: ${NOT_A_VARIABLE}
  VERBOSE: "true"
kind: ConfigMap
metadata:
  name: shortcuts-shop-e8c65a36-env
  namespace: kube-job
---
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
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: from-objects-shop-4be9772a-sa
  namespace: kube-job
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: from-objects-shop-4be9772a
  namespace: shop
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: from-objects-shop-4be9772a
  namespace: shop
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: from-objects-shop-4be9772a
subjects:
- kind: ServiceAccount
  name: from-objects-shop-4be9772a-sa
  namespace: kube-job
---
apiVersion: v1
data:
  kube-job.sh: |
    #!/bin/sh
    echo "${GREETING} from $$"
kind: ConfigMap
metadata:
  name: from-objects-shop-4be9772a-cm
  namespace: kube-job
---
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
