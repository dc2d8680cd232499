# Each case is a base and a JSON merge patch on it. @N stands for N letters.
# The server says which are valid; nothing here does.
bases:
  map: {apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {a: b}}
  secret: {apiVersion: v1, kind: Secret, metadata: {name: web}, data: {a: Yg==}}
  namespace: {apiVersion: v1, kind: Namespace, metadata: {name: web}}
  service: {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [port: 80]}}
  job:
    apiVersion: batch/v1
    kind: Job
    metadata: {name: web}
    spec:
      template: &once
        spec: {restartPolicy: Never, containers: [{name: main, image: "app:1"}]}
  cron:
    apiVersion: batch/v1
    kind: CronJob
    metadata: {name: web}
    spec: {schedule: "0 * * * *", jobTemplate: {spec: {template: *once}}}
  deployment:
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec: &replicated
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web, tier: front}}
        spec: {containers: [{name: main, image: "app:1"}]}
  daemons: {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: web}, spec: *replicated}
  stateful: {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: web}, spec: *replicated}
  role: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: web}}
  binding:
    apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: web}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
  claim:
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: web}
    spec: {accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 2Gi}}}
  class: {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: web}, provisioner: example.com/disk}
  priority: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: web}, value: 1}
  ingress:
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: {name: web}
    spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}
  box: {apiVersion: check.example.com/v1, kind: Box, metadata: {name: web}, spec: {size: 1}}
  pod: {apiVersion: v1, kind: PodTemplate, metadata: {name: web}, template: *once}
  scaler:
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: web}
    spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 2}
  budget: {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 1}}
  policy: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: web}, spec: {podSelector: {}}}
  unit:
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: web}
    spec: {interval: 5m, prune: true, sourceRef: {kind: GitRepository, name: web}}
  release:
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata: {name: web}
    spec: {interval: 5m, chartRef: {kind: OCIRepository, name: web}}
  git:
    apiVersion: source.toolkit.fluxcd.io/v1
    kind: GitRepository
    metadata: {name: web}
    spec: {interval: 5m, url: "https://git.example/web"}
  bucket:
    apiVersion: source.toolkit.fluxcd.io/v1
    kind: Bucket
    metadata: {name: web}
    spec: {interval: 5m, bucketName: web, endpoint: s3.example}

cases:
# Names
- [job, {}]
- [job, {metadata: {name: "@63"}}]
- [job, {metadata: {name: "@64"}}]
- [job, {metadata: {name: Job}}]
- [job, {metadata: {name: job-}}]
- [job, {metadata: {name: -job}}]
- [job, {metadata: {name: a_b}}]
- [job, {metadata: {name: "${X}"}}]
- [job, {metadata: {name: a--b}}]
- [job, {metadata: {name: a.b}}]
- [cron, {metadata: {name: "@52"}}]
- [cron, {metadata: {name: "@53"}}]
- [map, {metadata: {name: "@253"}}]
- [map, {metadata: {name: "@254"}}]
- [map, {metadata: {namespace: Default}}]
- [namespace, {}]
- [namespace, {metadata: {name: a.b}}]
- [service, {}]
- [service, {metadata: {name: 1web}}]
- [role, {metadata: {name: kube-job--}}]
- [role, {metadata: {name: "Up_${X}:y"}}]
- [role, {metadata: {name: "a%b"}}]
# Labels, annotations and keys
- [map, {metadata: {labels: {example.com/a: "@63", b: ""}}}]
- [map, {metadata: {labels: {a: "@64"}}}]
- [map, {metadata: {labels: {a: b c}}}]
- [map, {metadata: {labels: {a/b/c: d}}}]
- [map, {metadata: {labels: {a: 1}}}]
- [map, {metadata: {annotations: {Example.com/A: "any text"}}}]
- [map, {metadata: {annotations: {a b: c}}}]
- [map, {data: {A_b.c-d: x}}]
- [map, {data: {a/b: x}}]
- [job, {spec: {template: {metadata: {labels: {a: b-}}}}}]
- [job, {spec: {template: {spec: {serviceAccountName: -sa}}}}]
- [job, {spec: {template: {spec: {serviceAccountName: missing}}}}]
- [job, {spec: {template: {spec: {containers: [{name: Main, image: a}]}}}}]
- [job, {spec: {template: {spec: {containers: [{name: a, image: a, ports: [{name: "@16", containerPort: 80}]}]}}}}]
# Types
- [map, {data: {a: 1}}]
- [map, {data: {a: true}}]
- [map, {data: {a: "2024-01-01"}}]
- [secret, {}]
- [secret, {data: {a: "${X}"}}]
- [job, {spec: {backoffLimit: "1"}}]
- [job, {spec: {backoffLimit: 1.5}}]
- [job, {spec: {backoffLimit: 3000000000}}]
- [job, {spec: {suspend: "true"}}]
- [job, {spec: {template: {metadata: {annotations: {a: 4}}}}}]
- [job, {spec: {template: {spec: {securityContext: {runAsUser: "1000"}}}}}]
- [job, {spec: {template: {spec: {securityContext: {runAsUser: -1}}}}}]
- [job, {spec: {template: {spec: {securityContext: {runAsUser: 0, runAsNonRoot: true}}}}}]
- [job, {spec: {template: {spec: {containers: [{name: a, image: a, env: [{name: A, value: 4}]}]}}}}]
- [job, {spec: {template: {spec: {containers: [{name: a, image: a, env: [{name: A, value: null}]}]}}}}]
- [job, {spec: {template: {spec: {containers: [{name: a, image: a, args: date}]}}}}]
- [job, {spec: {template: {spec: {containers: [{name: a, image: a, resources: {limits: {cpu: 1, memory: 1Gi}}}]}}}}]
- [job, {spec: {template: {spec: {containers: [{name: a, image: a, resources: {limits: {memory: 1GB}}}]}}}}]
- [job, {spec: {template: {spec: {containers: [{name: a, image: a, imagePullPolicy: Sometimes}]}}}}]
- [job, {spec: {template: {spec: {volumes: [{name: a, configMap: {name: "${X}--cm-", defaultMode: 493}}]}}}}]
- [job, {spec: {template: {spec: {volumes: [{name: a, configMap: {name: a, defaultMode: 755}}]}}}}]
- [service, {spec: {ports: [{port: 80, targetPort: http}]}}]
- [service, {spec: {ports: [port: 70000]}}]
# Fields
- [job, {spec: {backofLimit: 1}}]
- [job, {spec: {BackoffLimit: 1}}]
- [job, {apiVersion: batch/v1beta1}]
- [job, {kind: Jbo}]
- [job, {spec: {template: {spec: {restartPolicy: null}}}}]
- [job, {spec: {template: {spec: {restartPolicy: Always}}}}]
- [job, {spec: {template: {spec: {containers: []}}}}]
- [job, {spec: {template: {spec: {containers: [name: a]}}}}]
- [job, {spec: {template: {spec: {containers: [{name: a, image: ""}]}}}}]
- [job, {spec: {template: {spec: {containers: [{name: a, image: "img:"}]}}}}]
- [job, {spec: {template: {spec: {containers: [{name: a, image: "${IMG}"}]}}}}]
- [job, {spec: {template: {spec: {containers: [{name: a, image: a, volumeMounts: [{name: b, mountPath: /b}]}]}}}}]
- [job, {spec: {template: {spec: {containers: [{name: a, image: a, envFrom: [secretRef: {name: missing}]}]}}}}]
- [cron, {}]
- [cron, {spec: {schedule: null}}]
- [deployment, {}]
- [deployment, {spec: {replicas: 0, strategy: {rollingUpdate: {maxSurge: 25%}}}}]
- [deployment, {spec: {selector: null}}]
- [deployment, {spec: {selector: {matchLabels: {app: other}}}}]
- [deployment, {spec: {template: {spec: {restartPolicy: Never}}}}]
- [stateful, {}]
- [service, {spec: {ports: null}}]
- [service, {spec: {ports: null, clusterIP: None}}]
- [service, {spec: {ports: [port: 80, port: 81]}}]
- [binding, {subjects: [{kind: ServiceAccount, name: missing, namespace: default}]}]
- [binding, {roleRef: null}]
- [claim, {}]
- [ingress, {}]
- [ingress, {spec: {rules: [http: {paths: [{path: /, backend: {service: {name: a, port: {number: 80}}}}]}]}}]
- [secret, {sops: {version: "3"}}]
- [secret, {type: kubernetes.io/tls, data: {tls.crt: ""}}]
- [secret, {type: kubernetes.io/tls, data: {tls.crt: ""}, stringData: {tls.key: ""}}]
- [secret, {type: kubernetes.io/dockerconfigjson}]
- [role, {rules: [{resources: [pods], verbs: [get]}]}]
- [role, {rules: [{apiGroups: [""], verbs: [get]}]}]
- [role, {rules: [{apiGroups: [""], resources: [pods], verbs: [get]}, {nonResourceURLs: [/a], verbs: [get]}]}]
- [binding, {subjects: [{kind: ServiceAccount, name: a}]}]
- [binding, {kind: ClusterRoleBinding, subjects: [{kind: ServiceAccount, name: a}]}]
- [claim, {spec: {accessModes: null}}]
- [claim, {spec: {resources: {requests: null}}}]
- [ingress, {spec: {defaultBackend: {service: {port: null}}}}]
# Sizes
- [map, {data: {a: "@1048576"}}]
- [map, {data: {a: "@1048577"}}]
- [secret, {data: null, stringData: {a: "@1048577"}}]
- [map, {metadata: {annotations: {a: "@262144"}}}]
# Custom resources
- [box, {}]
- [box, {spec: {colour: red, port: http, tags: {a: b}, free: {any: [thing]}}}]
- [box, {spec: {size: null}}]
- [box, {spec: {size: "1"}}]
- [box, {spec: {sise: 1}}]
- [box, {spec: {colour: green}}]
- [box, {spec: {port: true}}]
- [box, {spec: {tags: {a: 1}}}]
- [box, {spec: {count: 1, share: 0.5, code: ab, interval: 1h2.5m, parts: [a]}}]
- [box, {spec: {count: 9, code: "äöü", host: "//a-b//", word: "é", parts: [a, b]}}]
- [box, {spec: {count: null, code: null, parts: null}}]
- [box, {spec: {count: 0}}]
- [box, {spec: {count: 10}}]
- [box, {spec: {share: 0}}]
- [box, {spec: {share: 1}}]
- [box, {spec: {code: ""}}]
- [box, {spec: {code: abcd}}]
- [box, {spec: {interval: 5min}}]
- [box, {spec: {interval: "5m\n"}}]
- [box, {spec: {host: a/b}}]
- [box, {spec: {amount: 5}}]
- [box, {spec: {amount: 5Gi}}]
- [box, {spec: {parts: []}}]
- [box, {spec: {parts: [a, b, c]}}]
- [box, {spec: {parts: [ab]}}]
- [box, {apiVersion: check.example.com/v2}]
- [box, {metadata: {name: Web}}]
- [box, {spec: {ratio: 1.5, level: 2, small: 5, maybe: [null], few: {a: b}, set: [a, b], both: ba}}]
- [box, {spec: {ratio: 0.7}}]
- [box, {spec: {level: 3}}]
- [box, {spec: {small: 3000000000}}]
- [box, {spec: {size: 1.0}}]
- [box, {spec: {parts: [null]}}]
- [box, {spec: {few: {}}}]
- [box, {spec: {few: {a: b, c: d, e: f}}}]
- [box, {spec: {set: [a, a]}}]
- [box, {spec: {ports: [port: 1, {port: 1, protocol: UDP}]}}]
- [box, {spec: {ports: [port: 1, {port: 1, protocol: TCP}]}}]
- [box, {spec: {ports: [name: a]}}]
- [box, {spec: {ports: [{port: 1, name: null}]}}]
- [box, {spec: {ports: [{port: 1, protocol: null}]}}]
- [box, {spec: {ports: [null]}}]
- [box, {spec: {source: {git: a}}}]
- [box, {spec: {source: {}}}]
- [box, {spec: {source: {git: a, oci: b}}}]
- [box, {spec: {source: {git: a, tag: b}}}]
- [box, {spec: {source: {oci: a, tag: b}}}]
- [box, {spec: {address: 192.0.2.1}}]
- [box, {spec: {address: "::1"}}]
- [box, {spec: {address: 192.0.2}}]
- [box, {spec: {both: a}}]
- [box, {spec: {formats: {byte: Yg==, cidr: 192.0.2.1/24, date: "2024-02-29", duration: 3 days, email: a@b.example, other: a}}}]
- [box, {spec: {formats: {host: a.example, mac: "00:00:5e:00:53:01", time: "2024-01-01t00:00:00.5+01:00", uri: /a}}}]
- [box, {spec: {formats: {uuid: 0123456789abcdef0123456789abcdef, duration: 1d, host: localhost}}}]
- [box, {spec: {formats: {byte: Yg}}}]
- [box, {spec: {formats: {byte: ""}}}]
- [box, {spec: {formats: {cidr: 192.0.2.1}}}]
- [box, {spec: {formats: {date: "2023-02-29"}}}]
- [box, {spec: {formats: {duration: "5"}}}]
- [box, {spec: {formats: {email: a}}}]
- [box, {spec: {formats: {host: a_b.example}}}]
- [box, {spec: {formats: {host: 192.0.2.1}}}]
- [box, {spec: {formats: {mac: "00:00"}}}]
- [box, {spec: {formats: {time: "2024-01-01"}}}]
- [box, {spec: {formats: {uri: a.example}}}]
- [box, {spec: {formats: {uuid: a}}}]
- [box, {spec: {range: {max: 3, wait: 59m, x-y: 1}}}]
- [box, {spec: {range: {max: 2}}}]
- [box, {spec: {range: {min: 1}}}]
- [box, {spec: {range: {max: 5, wait: 1h}}}]
- [box, {spec: {range: {max: 5, x-y: 2}}}]
- [box, {spec: {range: {min: 7, max: 9}}}]
- [box, {spec: {words: [a, b]}}]
- [box, {spec: {words: [a, a]}}]
- [box, {spec: {words: [A]}}]
# Flux
- [unit, {spec: {}}]
- [unit, {spec: {prune: null}}]
- [unit, {spec: {timeout: 300}}]
- [unit, {spec: {interval: 1d}}]
- [unit, {spec: {validation: client}}]
- [unit, {spec: {postBuild: {substitute: {A: 1}}}}]
- [unit, {spec: {sourceRef: {kind: HelmRepository}}}]
- [unit, {spec: {targetNamespace: "@64"}}]
- [unit, {spec: {dependsOn: [web]}}]
- [unit, {spec: {images: [newTag: a]}}]
- [release, {spec: {}}]
- [release, {spec: {values: {a: [null, {b: 1}]}}}]
- [release, {spec: {chartRef: null}}]
- [release, {spec: {chart: {spec: {chart: a, sourceRef: {kind: HelmRepository, name: a}}}}}]
- [release, {spec: {valuez: {}}}]
- [release, {spec: {releaseName: "@54"}}]
- [release, {spec: {install: {crds: Replace}}}]
- [release, {spec: {valuesFrom: [{kind: Secret, name: a, valuesKey: a/b}]}}]
- [release, {kind: HelmRelese}]
- [release, {apiVersion: source.toolkit.fluxcd.io/v1}]
- [release, {apiVersion: helm.toolkit.fluxcd.io/v1}]
- [release, {apiVersion: helm.toolkit.fluxcd.com/v2}]
- [git, {spec: {}}]
- [git, {spec: {url: "git@git.example:web"}}]
- [git, {spec: {ref: {tag: 1.0}}}]
- [git, {spec: {serviceAccountName: a}}]
- [bucket, {spec: {}}]
- [bucket, {spec: {sts: {provider: ldap, endpoint: "https://a.example"}}}]
- [bucket, {spec: {sts: {provider: aws, endpoint: "https://a.example"}}}]
# Lists
- [pod, {template: {spec: {volumes: [null]}}}]
- [pod, {template: {spec: {tolerations: [null]}}}]
- [pod, {template: {spec: {imagePullSecrets: [null]}}}]
- [pod, {template: {spec: {imagePullSecrets: [name: a, name: a]}}}]
- [pod, {template: {spec: {imagePullSecrets: [{}]}}}]
- [pod, {template: {spec: {containers: [{name: a, image: a, args: [null]}]}}}]
- [pod, {template: {spec: {containers: [{name: a, image: a, envFrom: [null]}]}}}]
- [pod, {template: {spec: {containers: [{name: a, image: a, env: [{name: A}, {name: A}]}]}}}]
- [pod, {template: {spec: {containers: [{name: a, image: a, ports: [containerPort: 1, {containerPort: 1, protocol: TCP}]}]}}}]
- [pod, {template: {spec: {containers: [{name: a, image: a, ports: [containerPort: 1, {containerPort: 1, protocol: UDP}]}]}}}]
- [pod, {template: {spec: {containers: [{name: a, image: a, ports: [{name: a, containerPort: 1}, {name: a, containerPort: 2}]}]}}}]
- [map, {metadata: {finalizers: [a.example/b, a.example/b]}}]
- [role, {rules: [null]}]
- [policy, {spec: {ingress: [null]}}]
- [service, {spec: {ports: [{name: a, port: 1}, {name: b, port: 1}]}}]
# What the server demands beyond a schema
- [pod, {template: {spec: {containers: [{name: a, image: a, resources: {requests: {cpu: 2}, limits: {cpu: 1500m}}}]}}}]
- [pod, {template: {spec: {containers: [{name: a, image: a, resources: {requests: {memory: 1G}, limits: {memory: 1Gi}}}]}}}]
- [pod, {template: {spec: {containers: [{name: a, image: a, resources: {limits: {memroy: 1Gi}}}]}}}]
- [pod, {template: {spec: {containers: [{name: a, image: a, resources: {limits: {cpu: -1}}}]}}}]
- [pod, {template: {spec: {containers: [{name: a, image: a, resources: {limits: {a.example/gpu: 1, ephemeral-storage: 1Gi}}}]}}}]
- [pod, {template: {spec: {containers: [{name: a, image: a, livenessProbe: {periodSeconds: 1}}]}}}]
- [pod, {template: {spec: {containers: [{name: a, image: a, livenessProbe: {tcpSocket: {port: 1}, exec: {command: [a]}}}]}}}]
- [pod, {template: {spec: {containers: [{name: a, image: a, livenessProbe: {httpGet: {port: "80"}}}]}}}]
- [pod, {template: {spec: {containers: [{name: a, image: a, livenessProbe: {httpGet: {port: http}, successThreshold: 2}}]}}}]
- [pod, {template: {spec: {containers: [{name: a, image: a, readinessProbe: {httpGet: {port: http}, successThreshold: 2}}]}}}]
- [pod, {template: {spec: {containers: [{name: a, image: a, readinessProbe: {grpc: {port: 0}}}]}}}]
- [pod, {template: {spec: {containers: [{name: a, image: a, lifecycle: {preStop: {}}}]}}}]
- [pod, {template: {spec: {containers: [{name: a, image: a, env: [{name: A, valueFrom: {}}]}]}}}]
- [pod, {template: {spec: {containers: [{name: a, image: a, env: [{name: A, valueFrom: {fieldRef: {fieldPath: spec.nodename}}}]}]}}}]
- [pod, {template: {spec: {containers: [{name: a, image: a, env: [{name: A, valueFrom: {fieldRef: {fieldPath: "metadata.labels['a']"}}}]}]}}}]
- [pod, {template: {spec: {containers: [{name: a, image: a, envFrom: [{secretRef: {name: a}, configMapRef: {name: a}}]}]}}}]
- [pod, {template: {spec: {containers: [{name: a, image: a, envFrom: [secretRef: {}]}]}}}]
- [pod, {template: {spec: {containers: [{name: a, image: a, securityContext: {privileged: true, allowPrivilegeEscalation: false}}]}}}]
- [pod, {template: {spec: {containers: [{name: a, image: a, securityContext: {seccompProfile: {type: Localhost}}}]}}}]
- [pod, {template: {spec: {containers: [{name: a, image: a, restartPolicy: Sometimes}]}}}]
- [pod, {template: {spec: {volumes: [{name: a, emptyDir: {}, secret: {secretName: a}}]}}}]
- [pod, {template: {spec: {volumes: [name: a]}}}]
- [pod, {template: {spec: {volumes: [{name: a, secret: {}}]}}}]
- [pod, {template: {spec: {volumes: [{name: a, configMap: {}}]}}}]
- [pod, {template: {spec: {volumes: [{name: a, configMap: {name: a, items: [{key: a, path: /a}]}}]}}}]
- [pod, {template: {spec: {volumes: [{name: a, nfs: {server: a, path: b}}]}}}]
- [pod, {template: {spec: {volumes: [name: a], containers: [{name: a, image: a, volumeMounts: [{name: a, mountPath: /a, subPath: /b}]}]}}}]
- [pod, {template: {spec: {tolerations: [{key: a, operator: Exists, value: b}]}}}]
- [pod, {template: {spec: {tolerations: [effect: NoSchedule]}}}]
- [pod, {template: {spec: {tolerations: [operator: Exists]}}}]
- [pod, {template: {spec: {tolerations: [{key: a, tolerationSeconds: 1}]}}}]
- [pod, {template: {spec: {dnsPolicy: None}}}]
- [pod, {template: {spec: {hostAliases: [ip: a]}}}]
- [pod, {template: {spec: {topologySpreadConstraints: [{maxSkew: 0, topologyKey: a, whenUnsatisfiable: DoNotSchedule}]}}}]
- [pod, {template: {spec: {affinity: {podAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 101, podAffinityTerm: {topologyKey: a}}]}}}}}]
- [pod, {template: {spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: []}}}}}}]
- [pod, {template: {spec: {hostNetwork: true, containers: [{name: a, image: a, ports: [{containerPort: 1, hostPort: 70000}]}]}}}]
- [deployment, {spec: {replicas: -1}}]
- [deployment, {spec: {strategy: {type: Recreate, rollingUpdate: {maxSurge: 1}}}}]
- [deployment, {spec: {strategy: {type: Recreate, rollingUpdate: null}}}]
- [deployment, {spec: {strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 0%}}}}]
- [deployment, {spec: {strategy: {rollingUpdate: {maxSurge: "1"}}}}]
- [deployment, {spec: {selector: {matchLabels: null}}}]
- [deployment, {spec: {selector: {matchExpressions: [{key: app, operator: In}]}}}]
- [deployment, {spec: {selector: {matchExpressions: [{key: app, operator: in, values: [web]}]}}}]
- [deployment, {spec: {selector: {matchExpressions: [{key: app, operator: Exists, values: [web]}]}}}]
- [stateful, {spec: {updateStrategy: {type: OnDelete, rollingUpdate: {partition: 1}}}}]
- [job, {spec: {backoffLimit: -1}}]
- [job, {spec: {completionMode: Indexed, parallelism: 2}}]
- [cron, {spec: {schedule: "*/5 1-3,7 ? jan MON-FRI"}}]
- [cron, {spec: {schedule: "@daily"}}]
- [cron, {spec: {schedule: "@every 90m"}}]
- [cron, {spec: {schedule: "0 0 * *"}}]
- [cron, {spec: {schedule: "0 0 0 * * *"}}]
- [cron, {spec: {schedule: "0 24 * * *"}}]
- [cron, {spec: {schedule: "0 0 * * 7"}}]
- [cron, {spec: {schedule: "0 0 L * *"}}]
- [cron, {spec: {schedule: "TZ=UTC 0 0 * * *"}}]
- [service, {spec: {ports: [{port: 1, targetPort: "80"}]}}]
- [service, {spec: {ports: [{port: 1, nodePort: 30000}]}}]
- [service, {spec: {type: NodePort, ports: [{port: 1, nodePort: 30000}]}}]
- [service, {spec: {type: ExternalName}}]
- [service, {spec: {type: LoadBalancer, clusterIP: None}}]
- [service, {spec: {externalTrafficPolicy: Local}}]
- [service, {spec: {loadBalancerClass: a.example/b}}]
- [service, {spec: {externalIPs: [a]}}]
- [service, {spec: {type: LoadBalancer, loadBalancerSourceRanges: [192.0.2.1]}}]
- [ingress, {spec: {defaultBackend: null}}]
- [ingress, {spec: {rules: [host: "*.a.example"]}}]
- [ingress, {spec: {rules: [host: "https://a.example"]}}]
- [ingress, {spec: {rules: [host: 192.0.2.1]}}]
- [ingress, {spec: {tls: [hosts: [A.example]]}}]
- [ingress, {spec: {defaultBackend: {service: {port: {name: a}}}}}]
- [ingress, {spec: {rules: [http: {paths: [{path: a, pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}]}]}}]
- [scaler, {spec: {}}]
- [scaler, {spec: {minReplicas: 3}}]
- [scaler, {spec: {metrics: [type: Resource]}}]
- [budget, {spec: {}}]
- [budget, {spec: {maxUnavailable: 1}}]
- [budget, {spec: {minAvailable: half}}]
- [policy, {spec: {ingress: [from: [ipBlock: {cidr: 192.0.2.1}]]}}]
- [policy, {spec: {ingress: [from: [{ipBlock: {cidr: 192.0.2.0/24}, podSelector: {}}]]}}]
- [policy, {spec: {egress: [ports: [port: "53"]]}}]
- [binding, {roleRef: {kind: Clusterrole}}]
- [binding, {roleRef: {apiGroup: rbac.authorization.k8s.io/v1}}]
- [binding, {kind: ClusterRoleBinding, roleRef: {kind: Role}}]
- [binding, {subjects: [{kind: Serviceaccount, name: a}]}]
- [binding, {subjects: [{kind: ServiceAccount, name: a, apiGroup: rbac.authorization.k8s.io}]}]
- [role, {rules: [{apiGroups: [""], resources: [pods], verbs: []}]}]
- [secret, {type: kubernetes.io/basic-auth}]
- [secret, {type: kubernetes.io/service-account-token}]
- [map, {binaryData: {a: Yg==}}]
