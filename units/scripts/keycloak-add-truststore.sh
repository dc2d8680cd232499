#!/usr/bin/env bash
# Makes Keycloak trust the CA that the ca-bundle component mounts.
set -euo pipefail

kubectl -n "${TARGET_NAMESPACE}" create secret generic keycloak-truststore \
  --from-file /etc/kube-job/ca/ca.crt --dry-run=client -o yaml | kubectl apply --server-side -f -
kubectl -n "${TARGET_NAMESPACE}" patch keycloaks.k8s.keycloak.org keycloak --type merge \
  --patch '{"spec": {"truststores": {"platform": {"secret": {"name": "keycloak-truststore"}}}}}'
