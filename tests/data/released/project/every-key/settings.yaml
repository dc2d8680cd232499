apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: shop}
data: {RUNASGROUP: "3000"}
---
apiVersion: v1
kind: Secret
metadata: {name: identity, namespace: shop}
stringData: {RUNASUSER: "2000"}
