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
              ratio: {type: number, multipleOf: 0.5}
              level: {type: integer, enum: [1, 2]}
              small: {type: integer, format: int32}
              maybe: {type: array, items: {type: string, nullable: true}}
              few: {type: object, minProperties: 1, maxProperties: 2, additionalProperties: {type: string}}
              set: {type: array, x-kubernetes-list-type: set, items: {type: string}}
              ports:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [port, protocol]
                items:
                  type: object
                  required: [port]
                  properties: {port: {type: integer}, protocol: {type: string, default: TCP}, name: {type: string}}
              source:
                type: object
                properties: {git: {type: string}, oci: {type: string}, tag: {type: string}}
                oneOf: [required: [git], required: [oci]]
                not: {required: [git, tag]}
              address: {type: string, anyOf: [format: ipv4, format: ipv6]}
              both: {type: string, allOf: [pattern: a, pattern: b]}
              formats:
                type: object
                properties:
                  byte: {type: string, format: byte}
                  cidr: {type: string, format: cidr}
                  date: {type: string, format: date}
                  duration: {type: string, format: duration}
                  email: {type: string, format: email}
                  host: {type: string, format: hostname}
                  mac: {type: string, format: mac}
                  other: {type: string, format: other}
                  time: {type: string, format: date-time}
                  uri: {type: string, format: uri}
                  uuid: {type: string, format: uuid}
              range:
                type: object
                properties:
                  min: {type: integer, default: 3}
                  max: {type: integer}
                  wait: {type: string, format: duration}
                  x-y: {type: number}
                x-kubernetes-validations:
                - {rule: self.min <= self.max, messageExpression: "'min is above %d'.format([self.max])"}
                - {rule: "!has(self.wait) || self.wait < duration('1h')", fieldPath: .wait}
                - {rule: "self.?x__dash__y.orValue(0.0) / 2.0 < 1.0"}
                - {rule: self == oldSelf}
                - {rule: "oldSelf.hasValue() || self.min < 7", optionalOldSelf: true}
              words:
                type: array
                maxItems: 5
                items: {type: string, maxLength: 9, x-kubernetes-validations: [rule: "self.matches('^[a-z]+$')"]}
                x-kubernetes-validations: [rule: "self.all(one, self.exists_one(other, one == other))"]
