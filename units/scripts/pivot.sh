#!/usr/bin/env bash
# Hands the Cluster API clusters of all namespaces to the management cluster: pauses each here and copies it there.
set -euo pipefail

kubectl -n "${TARGET_NAMESPACE}" get secret "${KUBECONFIG_SECRET}" -o jsonpath='{.data.value}' | base64 -d >management
clusters=$(kubectl get clusters.cluster.x-k8s.io -A -o json | jq -r '.items[].metadata | "\(.namespace)/\(.name)"')
for cluster in ${clusters}; do
  kubectl -n "${cluster%/*}" patch clusters.cluster.x-k8s.io "${cluster#*/}" \
    --type merge --patch '{"spec": {"paused": true}}' -o json |
    jq 'del(.status) | .metadata |= {name, namespace, labels}' | kubectl --kubeconfig management apply --server-side -f -
done
