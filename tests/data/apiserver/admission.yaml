# For tests/cli/gate/admission/apiserver_policies.rs. Each expression is tried as it is and negated, on each object of its
# resource, so the server and `check` must agree on true, false and failure alike.
resources:
  deployments:
    objects:
    - apiVersion: apps/v1
      kind: Deployment
      spec:
        selector: {matchLabels: {app: a}}
        template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {annotations: {}}
      spec:
        replicas: 0
        paused: false
        strategy: {type: Recreate}
        selector: {matchLabels: {app: a}}
        template:
          metadata: {labels: {app: a}}
          spec:
            hostNetwork: false
            tolerations: []
            serviceAccountName: own
            volumes: [{name: v}, {name: w, configMap: {name: c, optional: true}}]
            containers:
            - name: a
              image: registry.example:5000/a:1
              workingDir: ''
              env: [{name: A, value: ''}, {name: B, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
              ports: [{containerPort: 80, hostPort: 0}]
              readinessProbe: {httpGet: {port: 80}, initialDelaySeconds: 0}
              securityContext: {privileged: false}
              resources: {limits: {cpu: 0.5, memory: 1024Mi, ephemeral-storage: 1.5Gi}}
    expressions:
    - object.spec.replicas == 1
    - object.spec.strategy.rollingUpdate.maxSurge == '25%'
    - object.spec.revisionHistoryLimit + object.spec.progressDeadlineSeconds == 610
    - has(object.spec.paused) || has(object.spec.template.spec.hostNetwork) || has(object.spec.template.spec.tolerations)
    - object.spec.template.spec.containers.all(c, c.imagePullPolicy == 'Always')
    - object.spec.template.spec.containers.all(c, has(c.resources.limits) && !has(c.resources.requests))
    - "object.spec.template.spec.containers[0].resources.limits == {'cpu': '500m', 'memory': '1Gi', 'ephemeral-storage': '1536Mi'}"
    - quantity(object.spec.template.spec.containers[0].resources.limits.memory).isLessThan(quantity('2Gi'))
    - object.spec.template.spec.containers[0].ports.all(p, p.protocol == 'TCP' && !has(p.hostPort))
    - size(object.spec.template.spec.containers[0].readinessProbe) == 5
    - object.spec.template.spec.containers[0].readinessProbe.httpGet.scheme == 'HTTP'
    - object.spec.template.spec.containers[0].?securityContext.?privileged.orValue(true) == true
    - object.spec.template.spec.containers[0].env.exists(e, has(e.value))
    - object.spec.template.spec.containers[0].env[1].valueFrom.fieldRef.apiVersion == 'v1'
    - has(object.spec.template.spec.volumes[0].emptyDir) && object.spec.template.spec.volumes[1].configMap.defaultMode == 420
    - object.spec.template.spec.serviceAccount == 'own'
    - size(object.spec.template.spec) == 6 && size(object.spec.template.spec.containers[0]) == 6
    - request.resource.resource == 'deployments' && request.kind.group == 'apps' && request.name == object.metadata.name
    - namespaceObject.metadata.labels['kubernetes.io/metadata.name'] == request.namespace && !has(namespaceObject.spec.finalizers)
  pods:
    objects:
    - {apiVersion: v1, kind: Pod, spec: {containers: [{name: a, image: 'a:1', resources: {limits: {cpu: 2000m}}}]}}
    - apiVersion: v1
      kind: Pod
      spec:
        hostNetwork: true
        automountServiceAccountToken: false
        tolerations: [{operator: Exists}]
        containers: [{name: a, image: 'a:latest', ports: [{containerPort: 80}]}]
    expressions:
    - object.spec.containers[0].resources.requests.cpu == '2'
    - object.spec.containers[0].resources.limits.memory == '64Mi' && object.spec.containers[0].resources.requests.memory == '64Mi'
    - object.spec.containers[0].ports[0].hostPort == 80
    - size(object.spec.tolerations) == 2
    - has(object.spec.volumes) && has(object.spec.volumes[0].projected) && object.spec.containers[0].volumeMounts[0].readOnly
    - object.spec.serviceAccountName == 'default' && object.spec.priority == 0 && object.spec.enableServiceLinks
    - size(object.spec) == 13
  statefulsets:
    objects:
    - apiVersion: apps/v1
      kind: StatefulSet
      spec:
        selector: {matchLabels: {app: a}}
        template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}
        volumeClaimTemplates: [{metadata: {name: v}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1000M}}}}]
    expressions:
    - object.spec.updateStrategy.rollingUpdate.partition == 0 && object.spec.podManagementPolicy == 'OrderedReady'
    - object.spec.persistentVolumeClaimRetentionPolicy.whenDeleted == 'Retain'
    - object.spec.volumeClaimTemplates.all(c, c.spec.volumeMode == 'Filesystem' && c.spec.resources.requests.storage == '1G')
    - size(object.spec) == 9
  jobs:
    objects:
    - {apiVersion: batch/v1, kind: Job, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}
    - {apiVersion: batch/v1, kind: Job, spec: {parallelism: 2, template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}
    expressions:
    - object.spec.completions == 1 && object.spec.backoffLimit == 6
    - object.spec.template.metadata.labels['job-name'] == object.metadata.name
    - size(object.spec) == 9
  cronjobs:
    objects:
    - apiVersion: batch/v1
      kind: CronJob
      spec: {schedule: '@daily', jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}
    expressions:
    - object.spec.concurrencyPolicy == 'Allow' && !object.spec.suspend && object.spec.failedJobsHistoryLimit == 1
    - has(object.spec.jobTemplate.spec.backoffLimit)
    - size(object.spec.jobTemplate) == 2
  services:
    objects:
    - {apiVersion: v1, kind: Service, spec: {ports: [port: 80]}}
    - {apiVersion: v1, kind: Service, spec: {type: LoadBalancer, sessionAffinity: ClientIP, ports: [{port: 80, targetPort: http}]}}
    - {apiVersion: v1, kind: Service, spec: {type: ExternalName, externalName: a.example}}
    expressions:
    - object.spec.type == 'ClusterIP'
    - object.spec.ports[0].targetPort == 80
    - has(object.spec.ports[0].nodePort)
    - object.spec.?externalTrafficPolicy == optional.of('Cluster')
    - size(object.spec) == 8
  secrets:
    objects:
    - {apiVersion: v1, kind: Secret, stringData: {key: value}}
    - {apiVersion: v1, kind: Secret, type: example.com/a, data: {}}
    expressions:
    - object.data.key == 'dmFsdWU=' && !has(object.stringData)
    - object.type == 'Opaque'
  rolebindings:
    objects:
    - {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: User, name: a}]}
    expressions:
    - object.roleRef.apiGroup == object.subjects[0].apiGroup
  networkpolicies:
    objects:
    - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {}, egress: [ports: [port: 53]]}}
    - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {matchLabels: {}}, ingress: []}}
    expressions:
    - object.spec.policyTypes == ['Ingress', 'Egress'] && object.spec.egress[0].ports[0].protocol == 'TCP'
    - has(object.spec.ingress) || size(object.spec.podSelector) > 0

# Merge patches on the spec of a policy that denies every ConfigMap, and on that of its binding.
settings:
- [{}, {}]
- [{}, {validationActions: [Warn]}]
- [{}, {validationActions: [Audit]}]
- [{validations: [expression: object.absent == 1]}, {}]
- [{validations: [expression: object.absent == 1], failurePolicy: Ignore}, {}]
- [{matchConditions: [{name: a, expression: 'object.absent == 1'}]}, {}]
- [{matchConditions: [{name: a, expression: 'object.absent == 1'}], failurePolicy: Ignore}, {}]
- [{matchConditions: [{name: a, expression: 'object.absent == 1'}, {name: b, expression: 'false'}]}, {}]
- [{matchConditions: [{name: a, expression: namespaceObject == null}]}, {}]
- [{variables: [{name: a, expression: object.absent}], validations: [expression: 'true']}, {}]
- [{variables: [{name: a, expression: '1'}, {name: b, expression: variables.a + 1}], validations: [expression: variables.b == 2]}, {}]
- [{variables: [{name: a, expression: object.absent}], validations: [expression: variables.a == 2]}, {}]
- [{}, {matchResources: {namespaceSelector: {matchLabels: {stage: live}}}}]
- [{}, {matchResources: {namespaceSelector: {matchExpressions: [{key: stage, operator: NotIn, values: [live]}]}}}]
- [{}, {matchResources: {objectSelector: {matchExpressions: [{key: absent, operator: Exists}]}}}]
- [{}, {matchResources: {excludeResourceRules: [{apiGroups: [''], apiVersions: ['*'], operations: ['*'], resources: ['*']}]}}]
- [{}, {matchResources: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: ['configmaps/*']}]}}]
- [{}, {matchResources: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [DELETE], resources: ['*/*']}]}}]
- [{}, {matchResources: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: ['*'], resources: ['*'], scope: Cluster}]}}]
- [{}, {matchResources: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: ['*'], resources: ['*'], resourceNames: [other]}]}}]
- [{paramKind: &map {apiVersion: v1, kind: ConfigMap}, validations: [expression: params == null]}, {}]
- [{paramKind: *map, validations: [expression: params.data.most == '3']}, {paramRef: {name: limits, parameterNotFoundAction: Deny}}]
- [{paramKind: *map, validations: [expression: params.data.most == '4']}, {paramRef: {name: limits, parameterNotFoundAction: Deny}}]
- [{paramKind: *map}, {paramRef: {selector: {matchLabels: {role: limits}}, parameterNotFoundAction: Allow}}]
- [{paramKind: *map}, {paramRef: {name: absent, parameterNotFoundAction: Allow}}]
- [{paramKind: *map}, {paramRef: {name: absent, parameterNotFoundAction: Deny}, validationActions: [Warn]}]
- [{paramKind: *map, failurePolicy: Ignore}, {paramRef: {name: absent, parameterNotFoundAction: Deny}}]
