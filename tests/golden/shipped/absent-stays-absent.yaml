apiVersion: example.com/v1
kind: ClusterInstall
metadata:
  name: load-test
  namespace: default
spec:
  domain: load-test.example.com
  platform:
    none: {}
---
apiVersion: example.com/v1
kind: ClusterInstall
metadata:
  name: production
  namespace: default
spec:
  domain: production.example.com
