apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: disks.changes.example.com}
spec:
  group: changes.example.com
  names: {kind: Disk, plural: disks}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            x-kubernetes-validations: [rule: "!has(oldSelf.claim) || has(self.claim)"]
            properties:
              claim: {type: string}
              labels:
                type: object
                maxProperties: 9
                additionalProperties: {type: string, maxLength: 9, x-kubernetes-validations: [rule: self == oldSelf]}
              note: {type: string}
              ports:
                type: array
                maxItems: 9
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                    number: {type: integer, x-kubernetes-validations: [rule: self == oldSelf]}
              size: {type: integer, x-kubernetes-validations: [rule: self >= oldSelf]}
              tier: {type: string, default: slow, x-kubernetes-validations: [rule: self == oldSelf]}
              zone: {type: string, x-kubernetes-validations: [rule: self == oldSelf]}
