#!/usr/bin/env bash
# Publishes the address and size of each OS image in a ConfigMap.
set -euo pipefail

entries=()
for name in $(jq -r 'keys[]' <<<"${OS_IMAGES}"); do
  url=$(jq -r --arg name "${name}" '.[$name].url' <<<"${OS_IMAGES}")
  size=$(curl -fsSLI -o /dev/null -w '%header{content-length}' "${url}")
  entries+=(--from-literal "${name}.url=${url}" --from-literal "${name}.size=${size}")
done
kubectl -n "${TARGET_NAMESPACE}" create configmap os-images-info "${entries[@]}" --dry-run=client -o yaml |
  kubectl apply --server-side -f -
