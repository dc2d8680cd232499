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
