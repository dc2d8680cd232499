apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  currency: {{ .Values.currency }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: orders}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: {{ .Values.storage }}
