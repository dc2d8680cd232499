apiVersion: v1
data:
  GREETING: Hello, store
  RAW: ${NOT_A_VARIABLE}
  VERBOSE: "true"
kind: ConfigMap
metadata:
  name: shortcuts-shop-e8c65a36-env
  namespace: kube-job
