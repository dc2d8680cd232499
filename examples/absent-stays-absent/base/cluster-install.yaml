apiVersion: example.com/v1
kind: ClusterInstall
metadata:
  name: ${CLUSTER_NAME}
  namespace: default
spec:
  domain: ${CLUSTER_NAME}.example.com
