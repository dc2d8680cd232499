#!/usr/bin/env bash
# Waits until Flux has seen the current spec of every Kustomization, so that no unit takes an old "Ready" for a new one.
set -euo pipefail

for _ in {1..60}; do
  behind=$(kubectl -n "${TARGET_NAMESPACE}" get kustomizations.kustomize.toolkit.fluxcd.io -o json | jq -r '
    .items | map(select(.spec.suspend | not))
    | map(select(([.status.conditions[]?.observedGeneration] | max // 0) < .metadata.generation).metadata.name)
    | join(" ")')
  [[ -n ${behind} ]] || exit 0
  echo "revision ${REVISION} waits for: ${behind}"
  sleep 5
done
exit 1
