#!/usr/bin/env bash
# Copies ConfigMaps into the management cluster.
set -euo pipefail

kubectl -n "${TARGET_NAMESPACE}" get secret "${KUBECONFIG_SECRET}" -o jsonpath='{.data.value}' | base64 -d >management
for name in ${CONFIG_MAPS}; do
  kubectl -n "${TARGET_NAMESPACE}" get configmap "${name}" -o json |
    jq '.metadata |= {name, namespace}' | kubectl --kubeconfig management apply --server-side -f -
done
