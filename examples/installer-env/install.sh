#!/usr/bin/env bash
# Installs the settings that a node agent reads.
set -euo pipefail

settings=("runtime=${CONTAINER_RUNTIME}" "metrics=${ENABLE_METRICS}" "group=${NODE_GROUP}")
[[ -z ${HTTP_PROXY_URL} ]] || settings+=("proxy=${HTTP_PROXY_URL}")
kubectl -n "${TARGET_NAMESPACE}" create configmap agent-settings "${settings[@]/#/--from-literal=}" \
  --dry-run=client -o yaml | kubectl apply --server-side -f -
