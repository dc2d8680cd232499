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
  name: keycloak-add-truststore-job-keycloak-sa
  namespace: kube-job
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: keycloak-add-truststore-job-keycloak
  namespace: keycloak
rules:
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
- apiGroups:
  - ""
  resourceNames:
  - keycloak-truststore
  resources:
  - secrets
  verbs:
  - get
  - patch
- apiGroups:
  - k8s.keycloak.org
  resourceNames:
  - keycloak
  resources:
  - keycloaks
  verbs:
  - get
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: keycloak-add-truststore-job-keycloak
  namespace: keycloak
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: keycloak-add-truststore-job-keycloak
subjects:
- kind: ServiceAccount
  name: keycloak-add-truststore-job-keycloak-sa
  namespace: kube-job
---
apiVersion: v1
data:
  kube-job.sh: |
    #!/usr/bin/env bash
    # Makes Keycloak trust the CA that the ca-bundle component mounts.
    set -euo pipefail

    kubectl -n "${TARGET_NAMESPACE}" create secret generic keycloak-truststore \
      --from-file /etc/kube-job/ca/ca.crt --dry-run=client -o yaml | kubectl apply --server-side -f -
    kubectl -n "${TARGET_NAMESPACE}" patch keycloaks.k8s.keycloak.org keycloak --type merge \
      --patch '{"spec": {"truststores": {"platform": {"secret": {"name": "keycloak-truststore"}}}}}'
kind: ConfigMap
metadata:
  name: keycloak-add-truststore-job-keycloak-cm
  namespace: kube-job
---
apiVersion: batch/v1
kind: Job
metadata:
  name: keycloak-add-truststore-job-keycloak
  namespace: kube-job
spec:
  backoffLimit: 4
  template:
    metadata:
      annotations:
        kube-job/checksum: 6df527ac672b6339c2778d920bf96621856d169f16d64a5a0c286e1e1a7443a7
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
          value: keycloak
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
        - mountPath: /etc/kube-job/ca
          name: ca-bundle
          readOnly: true
        workingDir: /tmp
      restartPolicy: Never
      securityContext:
        runAsGroup: 1000
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: keycloak-add-truststore-job-keycloak-sa
      volumes:
      - configMap:
          defaultMode: 365
          name: keycloak-add-truststore-job-keycloak-cm
        name: script
      - emptyDir: {}
        name: tmp
      - configMap:
          name: keycloak-ca-bundle
        name: ca-bundle
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: keycloak-add-client-scope-job-keycloak-sa
  namespace: kube-job
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: keycloak-add-client-scope-job-keycloak
  namespace: keycloak
rules:
- apiGroups:
  - ""
  resourceNames:
  - keycloak-initial-admin
  resources:
  - secrets
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: keycloak-add-client-scope-job-keycloak
  namespace: keycloak
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: keycloak-add-client-scope-job-keycloak
subjects:
- kind: ServiceAccount
  name: keycloak-add-client-scope-job-keycloak-sa
  namespace: kube-job
---
apiVersion: v1
data:
  kube-job.sh: |
    #!/usr/bin/env bash
    # Adds a client scope to a Keycloak realm, unless it is there already.
    set -euo pipefail

    kubectl -n "${TARGET_NAMESPACE}" get secret keycloak-initial-admin -o json >admin.json
    for field in username password; do
      jq -j ".data.${field} | @base64d" admin.json >"${field}"
    done
    curl -fsS "${KEYCLOAK_URL}/realms/master/protocol/openid-connect/token" \
      -d grant_type=password -d client_id=admin-cli --data-urlencode username@username --data-urlencode password@password |
      jq -r '"Authorization: Bearer " + .access_token' >authorization

    request=(curl -fsS -H @authorization "${KEYCLOAK_URL}/admin/realms/${REALM}/client-scopes")
    found=$("${request[@]}" | jq --arg name "${SCOPE}" 'any(.name == $name)')
    if [[ ${found} == false ]]; then
      jq -n --arg name "${SCOPE}" '{name: $name, protocol: "openid-connect"}' | "${request[@]}" --json @-
    fi
    echo "realm ${REALM} has the client scope ${SCOPE}"
kind: ConfigMap
metadata:
  name: keycloak-add-client-scope-job-keycloak-cm
  namespace: kube-job
---
apiVersion: v1
data:
  KEYCLOAK_URL: http://keycloak-service.keycloak.svc:8080
  REALM: sylva
  SCOPE: groups
kind: ConfigMap
metadata:
  name: keycloak-add-client-scope-job-keycloak-env
  namespace: kube-job
---
apiVersion: batch/v1
kind: Job
metadata:
  name: keycloak-add-client-scope-job-keycloak
  namespace: kube-job
spec:
  backoffLimit: 4
  template:
    metadata:
      annotations:
        kube-job/checksum: 85b1217e7f90986652a2d2e418f908bf6f59c141a63f4bbe7d5d7351ad78e20f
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
          value: keycloak
        envFrom:
        - configMapRef:
            name: keycloak-add-client-scope-job-keycloak-env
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
      serviceAccountName: keycloak-add-client-scope-job-keycloak-sa
      volumes:
      - configMap:
          defaultMode: 365
          name: keycloak-add-client-scope-job-keycloak-cm
        name: script
      - emptyDir: {}
        name: tmp
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: root-dependency-check-sylva-system-1-sa
  namespace: kube-job
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: root-dependency-check-sylva-system-1
  namespace: sylva-system
rules:
- apiGroups:
  - kustomize.toolkit.fluxcd.io
  resources:
  - kustomizations
  verbs:
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: root-dependency-check-sylva-system-1
  namespace: sylva-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: root-dependency-check-sylva-system-1
subjects:
- kind: ServiceAccount
  name: root-dependency-check-sylva-system-1-sa
  namespace: kube-job
---
apiVersion: v1
data:
  kube-job.sh: |
    #!/usr/bin/env bash
    # Waits until Flux has seen the current spec of every Kustomization, so that no unit takes an old "Ready" for a new one.
    set -euo pipefail

    for _ in {1..60}; do
      behind=$(kubectl -n "${TARGET_NAMESPACE}" get kustomizations.kustomize.toolkit.fluxcd.io -o json | jq -r '
        .items | map(select(.spec.suspend | not))
        | map(select(([.status.conditions[]?.observedGeneration] | max // 0) < .metadata.generation).metadata.name)
        | join(" ")')
      [[ -n ${behind} ]] || exit 0
      echo "revision ${REVISION} waits for: ${behind}"
      sleep 5
    done
    exit 1
kind: ConfigMap
metadata:
  name: root-dependency-check-sylva-system-1-cm
  namespace: kube-job
---
apiVersion: v1
data:
  REVISION: "1"
kind: ConfigMap
metadata:
  name: root-dependency-check-sylva-system-1-env
  namespace: kube-job
---
apiVersion: batch/v1
kind: Job
metadata:
  name: root-dependency-check-sylva-system-1
  namespace: kube-job
spec:
  backoffLimit: 4
  template:
    metadata:
      annotations:
        kube-job/checksum: 191a3282067bb30ad80caf606cd858fe417826b22046174e45c8565cf428fb5e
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
        envFrom:
        - configMapRef:
            name: root-dependency-check-sylva-system-1-env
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
      serviceAccountName: root-dependency-check-sylva-system-1-sa
      volumes:
      - configMap:
          defaultMode: 365
          name: root-dependency-check-sylva-system-1-cm
        name: script
      - emptyDir: {}
        name: tmp
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: cluster-machines-ready-sylva-system-1-sa
  namespace: kube-job
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cluster-machines-ready-sylva-system-1
  namespace: sylva-system
rules:
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - machines
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cluster-machines-ready-sylva-system-1
  namespace: sylva-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: cluster-machines-ready-sylva-system-1
subjects:
- kind: ServiceAccount
  name: cluster-machines-ready-sylva-system-1-sa
  namespace: kube-job
---
apiVersion: v1
data:
  kube-job.sh: |
    #!/usr/bin/env bash
    # Waits until every Cluster API Machine of the cluster is ready.
    set -euo pipefail

    kubectl -n "${TARGET_NAMESPACE}" wait machines.cluster.x-k8s.io \
      --selector "cluster.x-k8s.io/cluster-name=${CLUSTER_NAME}" --for condition=Ready --timeout "${WAIT_TIMEOUT:-30m}"
kind: ConfigMap
metadata:
  name: cluster-machines-ready-sylva-system-1-cm
  namespace: kube-job
---
apiVersion: v1
data:
  CLUSTER_NAME: management-cluster
kind: ConfigMap
metadata:
  name: cluster-machines-ready-sylva-system-1-env
  namespace: kube-job
---
apiVersion: batch/v1
kind: Job
metadata:
  name: cluster-machines-ready-sylva-system-1
  namespace: kube-job
spec:
  backoffLimit: 4
  template:
    metadata:
      annotations:
        kube-job/checksum: b47143ebbc7fe09ff8accc9443b331752a9dcf69b5f935490e6e32fa67cbd0c6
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
        envFrom:
        - configMapRef:
            name: cluster-machines-ready-sylva-system-1-env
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
      serviceAccountName: cluster-machines-ready-sylva-system-1-sa
      volumes:
      - configMap:
          defaultMode: 365
          name: cluster-machines-ready-sylva-system-1-cm
        name: script
      - emptyDir: {}
        name: tmp
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: create-image-info-sylva-system-sa
  namespace: kube-job
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: create-image-info-sylva-system
  namespace: sylva-system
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
  - os-images-info
  resources:
  - configmaps
  verbs:
  - get
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: create-image-info-sylva-system
  namespace: sylva-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: create-image-info-sylva-system
subjects:
- kind: ServiceAccount
  name: create-image-info-sylva-system-sa
  namespace: kube-job
---
apiVersion: v1
data:
  kube-job.sh: |
    #!/usr/bin/env bash
    # Publishes the address and size of each OS image in a ConfigMap.
    set -euo pipefail

    entries=()
    for name in $(jq -r 'keys[]' <<<"${OS_IMAGES}"); do
      url=$(jq -r --arg name "${name}" '.[$name].url' <<<"${OS_IMAGES}")
      size=$(curl -fsSLI -o /dev/null -w '%header{content-length}' "${url}")
      entries+=(--from-literal "${name}.url=${url}" --from-literal "${name}.size=${size}")
    done
    kubectl -n "${TARGET_NAMESPACE}" create configmap os-images-info "${entries[@]}" --dry-run=client -o yaml |
      kubectl apply --server-side -f -
kind: ConfigMap
metadata:
  name: create-image-info-sylva-system-cm
  namespace: kube-job
---
apiVersion: v1
data:
  OS_IMAGES: '{"ubuntu":{"url":"https://images.example.com/ubuntu-24.04.qcow2"}}'
kind: ConfigMap
metadata:
  name: create-image-info-sylva-system-env
  namespace: kube-job
---
apiVersion: batch/v1
kind: Job
metadata:
  name: create-image-info-sylva-system
  namespace: kube-job
spec:
  backoffLimit: 4
  template:
    metadata:
      annotations:
        kube-job/checksum: 969d7f4f77bf4cbc9fb8999ceb2b9a332faa4f26140527ddd2620ffec57dea00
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
        envFrom:
        - configMapRef:
            name: create-image-info-sylva-system-env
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
      serviceAccountName: create-image-info-sylva-system-sa
      volumes:
      - configMap:
          defaultMode: 365
          name: create-image-info-sylva-system-cm
        name: script
      - emptyDir: {}
        name: tmp
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: cluster-creator-login-flux-system-sa
  namespace: kube-job
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cluster-creator-login-flux-system
  namespace: flux-system
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cluster-creator-login-flux-system-login
  namespace: flux-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - cluster-creator
  resources:
  - serviceaccounts/token
  verbs:
  - create
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
- apiGroups:
  - ""
  resourceNames:
  - cluster-creator-login
  resources:
  - secrets
  verbs:
  - get
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cluster-creator-login-flux-system-cluster-id
rules:
- apiGroups:
  - ""
  resourceNames:
  - kube-system
  resources:
  - namespaces
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cluster-creator-login-flux-system
  namespace: flux-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: cluster-creator-login-flux-system
subjects:
- kind: ServiceAccount
  name: cluster-creator-login-flux-system-sa
  namespace: kube-job
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cluster-creator-login-flux-system-login
  namespace: flux-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: cluster-creator-login-flux-system-login
subjects:
- kind: ServiceAccount
  name: cluster-creator-login-flux-system-sa
  namespace: kube-job
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cluster-creator-login-flux-system-cluster-id
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cluster-creator-login-flux-system-cluster-id
subjects:
- kind: ServiceAccount
  name: cluster-creator-login-flux-system-sa
  namespace: kube-job
---
apiVersion: v1
data:
  kube-job.sh: |
    #!/bin/sh
    # Stores a token of the ServiceAccount cluster-creator, with the ID of the cluster that it is good for.
    # A generator's files are substituted, so this script writes its variables without braces.
    set -eu

    cluster_id=$(kubectl get namespace kube-system -o jsonpath='{.metadata.uid}')
    token=$(kubectl -n "$TARGET_NAMESPACE" create token cluster-creator --duration 24h)
    printf %s "$token" >token
    kubectl -n "$TARGET_NAMESPACE" create secret generic cluster-creator-login \
      --from-file token --from-literal "cluster-id=$cluster_id" --dry-run=client -o yaml |
      kubectl apply --server-side -f -
kind: ConfigMap
metadata:
  name: cluster-creator-login-flux-system-cm
  namespace: kube-job
---
apiVersion: batch/v1
kind: Job
metadata:
  name: cluster-creator-login-flux-system
  namespace: kube-job
spec:
  backoffLimit: 4
  template:
    metadata:
      annotations:
        kube-job/checksum: 6e39bfd56b859067e5eb298ee9320ae1999256964ff07293cf7298631a5e99f9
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
          value: flux-system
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
      serviceAccountName: cluster-creator-login-flux-system-sa
      volumes:
      - configMap:
          defaultMode: 365
          name: cluster-creator-login-flux-system-cm
        name: script
      - emptyDir: {}
        name: tmp
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: copy-configs-job-sylva-system-sa
  namespace: kube-job
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: copy-configs-job-sylva-system
  namespace: sylva-system
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - get
- apiGroups:
  - ""
  resourceNames:
  - management-cluster-kubeconfig
  resources:
  - secrets
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: copy-configs-job-sylva-system
  namespace: sylva-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: copy-configs-job-sylva-system
subjects:
- kind: ServiceAccount
  name: copy-configs-job-sylva-system-sa
  namespace: kube-job
---
apiVersion: v1
data:
  kube-job.sh: |
    #!/usr/bin/env bash
    # Copies ConfigMaps into the management cluster.
    set -euo pipefail

    kubectl -n "${TARGET_NAMESPACE}" get secret "${KUBECONFIG_SECRET}" -o jsonpath='{.data.value}' | base64 -d >management
    for name in ${CONFIG_MAPS}; do
      kubectl -n "${TARGET_NAMESPACE}" get configmap "${name}" -o json |
        jq '.metadata |= {name, namespace}' | kubectl --kubeconfig management apply --server-side -f -
    done
kind: ConfigMap
metadata:
  name: copy-configs-job-sylva-system-cm
  namespace: kube-job
---
apiVersion: v1
data:
  CONFIG_MAPS: os-images-info
  KUBECONFIG_SECRET: management-cluster-kubeconfig
kind: ConfigMap
metadata:
  name: copy-configs-job-sylva-system-env
  namespace: kube-job
---
apiVersion: batch/v1
kind: Job
metadata:
  name: copy-configs-job-sylva-system
  namespace: kube-job
spec:
  backoffLimit: 4
  template:
    metadata:
      annotations:
        kube-job/checksum: 83ce72a01d75d938a7f0c21339eb8533d0e8384473f1c7216a764f2766122c2c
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
        envFrom:
        - configMapRef:
            name: copy-configs-job-sylva-system-env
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
      serviceAccountName: copy-configs-job-sylva-system-sa
      volumes:
      - configMap:
          defaultMode: 365
          name: copy-configs-job-sylva-system-cm
        name: script
      - emptyDir: {}
        name: tmp
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: pivot-job-sylva-system-sa
  namespace: kube-job
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pivot-job-sylva-system
rules:
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - clusters
  verbs:
  - get
  - list
  - patch
- apiGroups:
  - ""
  resourceNames:
  - management-cluster-kubeconfig
  resources:
  - secrets
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: pivot-job-sylva-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: pivot-job-sylva-system
subjects:
- kind: ServiceAccount
  name: pivot-job-sylva-system-sa
  namespace: kube-job
---
apiVersion: v1
data:
  kube-job.sh: |
    #!/usr/bin/env bash
    # Hands the Cluster API clusters of all namespaces to the management cluster: pauses each here and copies it there.
    set -euo pipefail

    kubectl -n "${TARGET_NAMESPACE}" get secret "${KUBECONFIG_SECRET}" -o jsonpath='{.data.value}' | base64 -d >management
    clusters=$(kubectl get clusters.cluster.x-k8s.io -A -o json | jq -r '.items[].metadata | "\(.namespace)/\(.name)"')
    for cluster in ${clusters}; do
      kubectl -n "${cluster%/*}" patch clusters.cluster.x-k8s.io "${cluster#*/}" \
        --type merge --patch '{"spec": {"paused": true}}' -o json |
        jq 'del(.status) | .metadata |= {name, namespace, labels}' | kubectl --kubeconfig management apply --server-side -f -
    done
kind: ConfigMap
metadata:
  name: pivot-job-sylva-system-cm
  namespace: kube-job
---
apiVersion: v1
data:
  KUBECONFIG_SECRET: management-cluster-kubeconfig
kind: ConfigMap
metadata:
  name: pivot-job-sylva-system-env
  namespace: kube-job
---
apiVersion: batch/v1
kind: Job
metadata:
  name: pivot-job-sylva-system
  namespace: kube-job
spec:
  backoffLimit: 4
  template:
    metadata:
      annotations:
        kube-job/checksum: f770a0b2b22337e88821f5ed423802817d42e0cfe06f34ad219c89f4809b6161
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
        envFrom:
        - configMapRef:
            name: pivot-job-sylva-system-env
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
      serviceAccountName: pivot-job-sylva-system-sa
      volumes:
      - configMap:
          defaultMode: 365
          name: pivot-job-sylva-system-cm
        name: script
      - emptyDir: {}
        name: tmp
