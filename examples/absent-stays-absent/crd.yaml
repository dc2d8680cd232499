apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterinstalls.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: ClusterInstall, plural: clusterinstalls, singular: clusterinstall}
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
            required: [domain]
            properties:
              domain: {type: string}
              platform:
                type: object
                properties:
                  none: {type: object}
            # Stands in for the admission webhook.
            x-kubernetes-validations:
            - rule: has(self.platform) == has(oldSelf.platform)
              message: platform cannot be added or removed
