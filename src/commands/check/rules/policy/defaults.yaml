# What kube-apiserver puts into a field that is left out, by the names of types in ../../schema/builtin.txt.
# A default that depends on other fields is in defaults.rs. A Go struct that is no pointer is always there, as `{}`.
apps.v1.DaemonSet: {status: &unknown '**UNKNOWN**'}
apps.v1.DaemonSetSpec: {revisionHistoryLimit: 10, updateStrategy: {}}
apps.v1.DaemonSetUpdateStrategy: {type: RollingUpdate}
apps.v1.Deployment: {status: {}}
apps.v1.DeploymentSpec: {replicas: 1, revisionHistoryLimit: 10, progressDeadlineSeconds: 600, strategy: {}}
apps.v1.DeploymentStrategy: {type: RollingUpdate}
apps.v1.ReplicaSet: {status: *unknown}
apps.v1.ReplicaSetSpec: {replicas: 1}
apps.v1.RollingUpdateDaemonSet: {maxSurge: 0, maxUnavailable: 1}
apps.v1.RollingUpdateDeployment: {maxSurge: 25%, maxUnavailable: 25%}
apps.v1.RollingUpdateStatefulSetStrategy: {partition: 0}
apps.v1.StatefulSet: {status: *unknown}
apps.v1.StatefulSetPersistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
apps.v1.StatefulSetSpec:
  replicas: 1
  revisionHistoryLimit: 10
  podManagementPolicy: OrderedReady
  persistentVolumeClaimRetentionPolicy: {}
  serviceName: ''
  updateStrategy: {}
autoscaling.v1.HorizontalPodAutoscalerSpec: {minReplicas: 1}
autoscaling.v2.HPAScalingRules: {selectPolicy: Max, policies: *unknown}
autoscaling.v2.HorizontalPodAutoscalerBehavior: {scaleUp: {stabilizationWindowSeconds: 0}, scaleDown: {}}
autoscaling.v2.HorizontalPodAutoscalerSpec:
  minReplicas: 1
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}]
batch.v1.CronJob: {status: {}}
batch.v1.CronJobSpec: {concurrencyPolicy: Allow, suspend: false, successfulJobsHistoryLimit: 3, failedJobsHistoryLimit: 1}
batch.v1.Job: {status: {}}
batch.v1.JobTemplateSpec: {metadata: {}}
core.v1.ConfigMapVolumeSource: {defaultMode: 420}
core.v1.Container: {resources: {}, terminationMessagePath: /dev/termination-log, terminationMessagePolicy: File}
core.v1.ContainerPort: {protocol: TCP}
core.v1.DownwardAPIVolumeSource: {defaultMode: 420}
core.v1.EndpointPort: {protocol: TCP}
core.v1.GRPCAction: {service: ''}
core.v1.HTTPGetAction: {path: /, scheme: HTTP}
core.v1.HostPathVolumeSource: {type: ''}
core.v1.Namespace: {spec: {finalizers: [kubernetes]}, status: {phase: Active}}
core.v1.ObjectFieldSelector: {apiVersion: v1}
core.v1.PersistentVolume: {status: *unknown}
core.v1.PersistentVolumeClaim: {metadata: {}, status: {phase: Pending}}
core.v1.PersistentVolumeClaimSpec: {resources: {}, volumeMode: Filesystem}
core.v1.PersistentVolumeClaimTemplate: {metadata: {}}
core.v1.PersistentVolumeSpec: {persistentVolumeReclaimPolicy: Retain, volumeMode: Filesystem}
core.v1.Pod: {status: *unknown}
core.v1.PodSpec:
  dnsPolicy: ClusterFirst
  restartPolicy: Always
  schedulerName: default-scheduler
  securityContext: {}
  terminationGracePeriodSeconds: 30
core.v1.PodTemplateSpec: {metadata: {}}
core.v1.Probe: {timeoutSeconds: 1, periodSeconds: 10, successThreshold: 1, failureThreshold: 3}
core.v1.ProjectedVolumeSource: {defaultMode: 420}
core.v1.ReplicationControllerSpec: {replicas: 1}
core.v1.ResourceFieldSelector: {divisor: '0'}
core.v1.Secret: {type: Opaque}
core.v1.SecretVolumeSource: {defaultMode: 420}
core.v1.Service: {status: {loadBalancer: {}}}
core.v1.ServiceAccountTokenProjection: {expirationSeconds: 3600}
core.v1.ServicePort: {protocol: TCP}
core.v1.ServiceSpec: {type: ClusterIP, sessionAffinity: None}
networking.v1.Ingress: {status: {loadBalancer: {}}}
networking.v1.NetworkPolicyPort: {protocol: TCP}
networking.v1.NetworkPolicySpec: {podSelector: {}}
rbac.v1.ClusterRole: {rules: null}
rbac.v1.Role: {rules: null}
rbac.v1.RoleRef: {apiGroup: rbac.authorization.k8s.io}
scheduling.v1.PriorityClass: {preemptionPolicy: PreemptLowerPriority, value: 0}
storage.v1.StorageClass: {reclaimPolicy: Delete, volumeBindingMode: Immediate}
