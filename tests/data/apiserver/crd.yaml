apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: boxes.check.example.com}
spec:
  group: check.example.com
  scope: Namespaced
  names: {kind: Box, plural: boxes}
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
            required: [size]
            properties:
              size: {type: integer}
              colour: {type: string, enum: [red, blue]}
              port: {x-kubernetes-int-or-string: true}
              tags: {type: object, additionalProperties: {type: string}}
              free: {type: object, x-kubernetes-preserve-unknown-fields: true}
              count: {type: integer, minimum: 1, maximum: 9}
              share: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1, exclusiveMaximum: true}
              code: {type: string, minLength: 2, maxLength: 3}
              interval: {type: string, pattern: '^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$'}
              host: {type: string, pattern: '[\w-.]{3}'}
              word: {type: string, pattern: '^\p{L}+$'}
              amount: {x-kubernetes-int-or-string: true, pattern: '^[0-9]+Mi$'}
              parts: {type: array, minItems: 1, maxItems: 2, items: {type: string, maxLength: 1}}
