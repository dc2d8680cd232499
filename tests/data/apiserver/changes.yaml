# Changes to each field of the common kinds. The server says which are refused; nothing here does.
#
# `fields` has values for the fields of the map at `at`. Each field is added, changed to each further value, and removed.
# `states` has groups of JSON merge patches for that map. Each changes into each other of its group.
# NAME stands for the object's name.

- base:
    apiVersion: batch/v1
    kind: Job
    spec: &job
      template: &once
        spec: {restartPolicy: Never, containers: [{name: main, image: "app:1"}]}
  at: /spec
  fields:
    activeDeadlineSeconds: [9000]
    backoffLimit: [1]
    completionMode: [NonIndexed]
    completions: [1, 2]
    managedBy: [example.com/queue]
    manualSelector: [false]
    parallelism: [1, 2]
    podFailurePolicy: [rules: [{action: Ignore, onExitCodes: {operator: In, values: [1]}}]]
    podReplacementPolicy: [Failed]
    suspend: [true]
    ttlSecondsAfterFinished: [9000]
  states:
  - [{completions: 2}, {completions: 2, completionMode: Indexed}]
  - - {completionMode: Indexed, completions: 2, parallelism: 2}
    - {completionMode: Indexed, completions: 3, parallelism: 3}
    - {completionMode: Indexed, completions: 4, parallelism: 2}
  - - {completionMode: Indexed, completions: 2}
    - {completionMode: Indexed, completions: 2, backoffLimitPerIndex: 1}
    - {completionMode: Indexed, completions: 2, backoffLimitPerIndex: 1, maxFailedIndexes: 1}
    - {completionMode: Indexed, completions: 2, successPolicy: {rules: [succeededCount: 1]}}
  - - {manualSelector: true, selector: {matchLabels: {a: NAME}}, template: {metadata: {labels: {a: NAME, b: NAME}}}}
    - {manualSelector: true, selector: {matchLabels: {b: NAME}}, template: {metadata: {labels: {a: NAME, b: NAME}}}}
  - - {suspend: true}
    - {suspend: true, template: {spec: {nodeSelector: {a: b}}, metadata: {labels: {a: b}}}}
    - {suspend: true, template: {spec: {containers: [{name: main, image: b}]}}}
  - [{}, {template: {metadata: {annotations: {}}}}, {template: {metadata: {annotations: {a: b}}}}]

- base: {apiVersion: batch/v1, kind: Job, spec: *job}
  at: /spec/template/spec
  fields: &pod
    activeDeadlineSeconds: [9000, 8000, 9500]
    affinity: [{}]
    automountServiceAccountToken: [true]
    dnsConfig: [searches: [example.com]]
    dnsPolicy: [ClusterFirst, Default]
    enableServiceLinks: [true, false]
    hostAliases: [[], [{ip: 192.0.2.1, hostnames: [a]}]]
    hostIPC: [false, true]
    hostNetwork: [false, true]
    hostPID: [false, true]
    hostUsers: [true]
    hostname: ["", a]
    imagePullSecrets: [[name: a]]
    initContainers: [[{name: a, image: a}], [{name: a, image: b}]]
    nodeName: [a]
    nodeSelector: [{}, {a: b}]
    os: [name: linux]
    priorityClassName: [system-node-critical]
    readinessGates: [[conditionType: example.com/a]]
    resourceClaims: [[{name: a, resourceClaimName: a}]]
    resources: [limits: {cpu: 1}]
    restartPolicy: [OnFailure]
    schedulerName: [default-scheduler, other]
    schedulingGates: [[name: a], [name: b]]
    securityContext: [{}, {runAsUser: 1}]
    setHostnameAsFQDN: [false]
    shareProcessNamespace: [false]
    subdomain: [a]
    terminationGracePeriodSeconds: [30, 60]
    tolerations: [[{key: a, operator: Exists}], [{key: b, operator: Exists}]]
    topologySpreadConstraints: [[{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]]
  states:
  - [{}, {serviceAccountName: a}, {serviceAccountName: b}, {serviceAccount: a}]
  - [{volumes: [name: a]}, {volumes: [{name: a, emptyDir: {}}]}]
  - [{volumes: [{name: a, configMap: {name: a}}]}, {volumes: [{name: a, configMap: {name: a, defaultMode: 420}}]}]
  - [{volumes: [{name: a, hostPath: {path: /a}}]}, {volumes: [{name: a, hostPath: {path: /a, type: ""}}]}]

- base: {apiVersion: batch/v1, kind: Job, spec: *job}
  at: /spec/template/spec/containers/0
  fields:
    args: [[], [a]]
    command: [[a]]
    env: [[name: A], [{name: A, value: ""}], [name: A, name: B], [name: B, name: A]]
    envFrom: [[configMapRef: {name: a}], [configMapRef: {name: a, optional: false}]]
    image: ["app:2"]
    imagePullPolicy: [IfNotPresent, Always]
    lifecycle: [{}]
    livenessProbe: [httpGet: {port: 80}, {httpGet: {port: 80, path: /, scheme: HTTP}, periodSeconds: 10}]
    name: [other]
    ports: [[containerPort: 80], [{containerPort: 80, protocol: TCP}]]
    readinessProbe: [grpc: {port: 80}, grpc: {port: 80, service: ""}]
    resizePolicy: [[{resourceName: cpu, restartPolicy: NotRequired}]]
    resources: [{}, limits: {cpu: 1000m}, limits: {cpu: 1}, limits: {cpu: 2}]
    securityContext: [{}]
    startupProbe: [exec: {command: [a]}]
    stdin: [false, true]
    stdinOnce: [false]
    terminationMessagePath: [/dev/termination-log, /a]
    terminationMessagePolicy: [File, FallbackToLogsOnError]
    tty: [false]
    workingDir: ["", /a]

- base: {apiVersion: v1, kind: Pod, metadata: {namespace: changed-pods}, spec: {containers: [{name: main, image: "app:1"}]}}
  at: /spec
  fields: *pod
  states:
  - [{}, {containers: [{name: main, image: "app:2"}]}, {containers: [{name: main, image: "app:1", args: [a]}]}]

- base:
    apiVersion: batch/v1
    kind: CronJob
    spec: {schedule: "0 * * * *", jobTemplate: {spec: *job}}
  at: /spec
  fields:
    concurrencyPolicy: [Forbid]
    failedJobsHistoryLimit: [2]
    jobTemplate: [spec: {completions: 2, template: {spec: {containers: [{name: main, image: b}]}}}]
    schedule: ["@daily"]
    startingDeadlineSeconds: [60]
    successfulJobsHistoryLimit: [2]
    suspend: [true]
    timeZone: [Etc/UTC]

- base:
    apiVersion: apps/v1
    kind: Deployment
    spec: &replicated
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web, tier: front}}
        spec: {containers: [{name: main, image: "app:1"}]}
  at: /spec
  fields:
    minReadySeconds: [5]
    paused: [true]
    progressDeadlineSeconds: [60]
    replicas: [2]
    revisionHistoryLimit: [2]
    selector: &selectors [matchLabels: {tier: front}, matchExpressions: []]
    template: &templates [spec: {containers: [{name: other, image: b}]}]
  states:
  - - {}
    - strategy: {type: Recreate}
    - strategy: {type: RollingUpdate}
    - strategy: {rollingUpdate: {maxSurge: 1}}
    - strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}

- base: {apiVersion: apps/v1, kind: StatefulSet, spec: *replicated}
  at: /spec
  fields:
    minReadySeconds: [5]
    ordinals: [start: 1]
    persistentVolumeClaimRetentionPolicy: [whenDeleted: Delete]
    podManagementPolicy: [OrderedReady, Parallel]
    replicas: [2]
    revisionHistoryLimit: [2]
    selector: *selectors
    serviceName: [a, b]
    template: *templates
    volumeClaimTemplates:
    - [{metadata: {name: a}, spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
    - [{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}, spec: *claim}]
    - [{metadata: {name: a, labels: {a: b}}, spec: *claim}]
    - [{metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}]
  states:
  - - {}
    - updateStrategy: {type: OnDelete}
    - updateStrategy: {type: RollingUpdate}
    - updateStrategy: {rollingUpdate: {partition: 1}}

- base: {apiVersion: apps/v1, kind: DaemonSet, spec: *replicated}
  at: /spec
  fields:
    minReadySeconds: [5]
    revisionHistoryLimit: [2]
    selector: *selectors
    template: *templates
    updateStrategy: [type: OnDelete, rollingUpdate: {maxUnavailable: 2}]

- base: {apiVersion: apps/v1, kind: ReplicaSet, spec: *replicated}
  at: /spec
  fields: {minReadySeconds: [5], replicas: [2], selector: *selectors, template: *templates}

- base: {apiVersion: v1, kind: Service, spec: {selector: {app: web}, ports: [port: 80]}}
  at: /spec
  fields:
    clusterIP: [10.0.0.2, 10.0.0.3]
    externalIPs: [[192.0.2.1]]
    internalTrafficPolicy: [Local]
    ipFamilies: [[IPv4]]
    ipFamilyPolicy: [PreferDualStack]
    ports: [[{port: 81, protocol: UDP}]]
    publishNotReadyAddresses: [true]
    selector: [app: other]
    sessionAffinity: [ClientIP, None]
    trafficDistribution: [PreferClose]
  states:
  - - {}
    - {clusterIP: None}
    - {type: NodePort}
    - {type: LoadBalancer}
    - {type: ExternalName, externalName: example.com}
  - - {type: LoadBalancer}
    - {type: LoadBalancer, loadBalancerClass: example.com/a}
    - {type: LoadBalancer, loadBalancerIP: 192.0.2.1, loadBalancerSourceRanges: [192.0.2.0/24]}
  - [{type: LoadBalancer, allocateLoadBalancerNodePorts: false}, {type: LoadBalancer, externalTrafficPolicy: Local}]
  - [{clusterIP: None}, {clusterIP: None, clusterIPs: [None]}]
  - [{}, {type: LoadBalancer, loadBalancerClass: example.com/a}]
  - - {type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 30001}
    - {type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 30002}
  - - {clusterIP: None, selector: null, ipFamilies: [IPv4], ipFamilyPolicy: SingleStack}
    - {clusterIP: None, selector: null, ipFamilies: [IPv6], ipFamilyPolicy: SingleStack}

- base: {apiVersion: v1, kind: ConfigMap, data: {a: b}}
  fields: &data {data: [a: c, b: c], binaryData: [b: Yg==], metadata: [labels: {a: b}], immutable: [false, true]}
- base: {apiVersion: v1, kind: ConfigMap, data: {a: b}, immutable: true}
  fields: *data

- base: {apiVersion: v1, kind: Secret, data: {a: Yg==}}
  fields: &secret
    data: [a: Yw==, b: Yw==]
    immutable: [false, true]
    stringData: [a: b, b: c]
    type: [Opaque, example.com/own]
- base: {apiVersion: v1, kind: Secret, data: {a: Yg==}, immutable: true}
  fields: *secret

- base:
    apiVersion: v1
    kind: PersistentVolumeClaim
    spec: {accessModes: [ReadWriteOnce], storageClassName: expandable, resources: {requests: {storage: 2Gi}}}
  at: /spec
  fields:
    accessModes: [[ReadWriteMany]]
    dataSource: [{kind: PersistentVolumeClaim, name: a}]
    dataSourceRef: [{apiGroup: example.com, kind: Backup, name: a}]
    resources: [requests: {storage: 2048Mi}, requests: {storage: 3Gi}, limits: {storage: 9Gi}]
    selector: [matchLabels: {a: b}]
    storageClassName: [slow, "", null]
    volumeAttributesClassName: [a, b]
    volumeMode: [Filesystem, Block]
    volumeName: [a, b]

- base:
    apiVersion: v1
    kind: PersistentVolume
    spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: example.com, volumeHandle: a}}
  at: /spec
  fields:
    accessModes: [[ReadWriteMany]]
    capacity: [storage: 2Gi]
    claimRef: [{name: a, namespace: a}]
    csi: [readOnly: false, volumeHandle: b, controllerExpandSecretRef: {name: a, namespace: a}]
    mountOptions: [[ro]]
    nodeAffinity:
    - required: {nodeSelectorTerms: [matchExpressions: [{key: a, operator: Exists}]]}
    - required: {nodeSelectorTerms: [matchExpressions: [{key: b, operator: Exists}]]}
    persistentVolumeReclaimPolicy: [Delete]
    storageClassName: [a]
    volumeAttributesClassName: [a, b]
    volumeMode: [Filesystem, Block]
  states:
  - [{}, {csi: null, nfs: {server: example.com, path: /a}}]

- base: {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/a}
  fields:
    allowVolumeExpansion: [true]
    allowedTopologies: [[matchLabelExpressions: [{key: a, values: [a]}]]]
    mountOptions: [[ro]]
    parameters: [{}, a: b]
    provisioner: [example.com/b]
    reclaimPolicy: [Delete, Retain]
    volumeBindingMode: [Immediate, WaitForFirstConsumer]

- base: {apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, driverName: example.com, parameters: {a: b}}
  fields: {driverName: [example.org], parameters: [a: c]}

- base: {apiVersion: storage.k8s.io/v1, kind: CSIDriver, spec: {requiresRepublish: false}}
  at: /spec
  fields:
    attachRequired: [true, false]
    fsGroupPolicy: [File]
    nodeAllocatableUpdatePeriodSeconds: [60]
    podInfoOnMount: [true]
    requiresRepublish: [true]
    seLinuxMount: [true]
    storageCapacity: [true]
    tokenRequests: [[audience: a]]
    volumeLifecycleModes: [[Persistent], [Ephemeral]]

- base:
    apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    roleRef: &role {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: none}
  fields: {roleRef: [name: other, kind: Role, apiGroup: ""], subjects: [[{kind: ServiceAccount, name: a}]]}
- base: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, roleRef: *role}
  fields: {roleRef: [name: other], subjects: [[{kind: User, name: a}]]}
- base: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole}
  fields:
    aggregationRule: [clusterRoleSelectors: [matchLabels: {a: b}]]
    rules: [[{apiGroups: [""], resources: [pods], verbs: [get]}]]
- base: {apiVersion: v1, kind: ServiceAccount}
  fields: {automountServiceAccountToken: [false], imagePullSecrets: [[name: a]], secrets: [[name: a]]}
- base: {apiVersion: v1, kind: Namespace}
  fields: {metadata: [labels: {a: b}], spec: [finalizers: [example.com/a]]}

- base: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: 0}
  fields: {description: [a], globalDefault: [false], preemptionPolicy: [PreemptLowerPriority, Never], value: [2, null]}
- base: {apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: a}
  fields: {handler: [b], overhead: [podFixed: {cpu: 1}], scheduling: [nodeSelector: {a: b}]}
- base: {apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {controller: example.com/a}}
  at: /spec
  fields: {controller: [example.com/b], parameters: [{kind: Settings, name: a}]}
- base: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4}
  fields: {addressType: [IPv6], endpoints: [[addresses: [192.0.2.1]]], ports: [[port: 80]]}

- base: {apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {defaultBackend: {service: {name: a, port: {number: 80}}}}}
  at: /spec
  fields: {defaultBackend: [service: {name: b}], ingressClassName: [a, b], rules: [[host: example.com]], tls: [[secretName: a]]}
- base: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {}}}
  at: /spec
  fields: {egress: [[{}]], ingress: [[{}]], podSelector: [matchLabels: {a: b}], policyTypes: [[Egress]]}
- base: {apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {selector: {matchLabels: {a: b}}}}
  at: /spec
  fields: {maxUnavailable: [1], minAvailable: [1], selector: [matchLabels: {a: c}], unhealthyPodEvictionPolicy: [AlwaysAllow]}
- base:
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}
  at: /spec
  fields:
    behavior: [scaleDown: {stabilizationWindowSeconds: 60}]
    maxReplicas: [4]
    metrics: [[{type: Resource, resource: {name: memory, target: {type: Utilization, averageUtilization: 50}}}]]
    minReplicas: [2]
    scaleTargetRef: [name: b]
- base: {apiVersion: v1, kind: ResourceQuota, metadata: {namespace: changed-quotas}, spec: {hard: {pods: 9}}}
  at: /spec
  fields:
    hard: [pods: 8]
    scopeSelector: [matchExpressions: [{scopeName: PriorityClass, operator: Exists}]]
    scopes: [[Terminating, BestEffort], [BestEffort, Terminating], [BestEffort]]
- base: {apiVersion: v1, kind: LimitRange, metadata: {namespace: changed-quotas}}
  fields: {spec: [limits: [{type: Container, max: {cpu: 1}}]]}
- base:
    apiVersion: resource.k8s.io/v1
    kind: ResourceClaimTemplate
    spec: {spec: {devices: {requests: [{name: a, exactly: {deviceClassName: a}}]}}}
  at: /spec
  fields: {metadata: [labels: {a: b}], spec: [devices: {requests: [{name: a, exactly: {deviceClassName: b}}]}]}

- base:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: boxes.NAME.example.com}
    spec:
      group: NAME.example.com
      names: {kind: Box, plural: boxes}
      scope: Namespaced
      versions: [&v1 {name: v1, served: true, storage: true, schema: &schema {openAPIV3Schema: {type: object}}}]
  at: /spec
  fields:
    conversion: [strategy: None]
    names: [kind: Crate, {shortNames: [NAME], singular: crate, listKind: Boxes}]
    scope: [Cluster]
    versions:
    - [*v1, {name: v2, served: true, storage: false, schema: *schema}]
    - [{name: v2, served: true, storage: true, schema: *schema}]

# Its CRD is in changes-crd.yaml.
- base: {apiVersion: changes.example.com/v1, kind: Disk, spec: {size: 2, ports: [{name: a, number: 1}]}}
  at: /spec
  fields:
    claim: [a, b]
    labels: [a: b, a: c, b: c]
    note: [a, b]
    ports: [[{name: b, number: 2}, {name: a, number: 1}], [{name: a, number: 2}]]
    size: [3, 1]
    tier: [slow, fast]
    zone: [a, b]
