#!/usr/bin/env bash
# Adds a client scope to a Keycloak realm, unless it is there already.
set -euo pipefail

kubectl -n "${TARGET_NAMESPACE}" get secret keycloak-initial-admin -o json >admin.json
for field in username password; do
  jq -j ".data.${field} | @base64d" admin.json >"${field}"
done
curl -fsS "${KEYCLOAK_URL}/realms/master/protocol/openid-connect/token" \
  -d grant_type=password -d client_id=admin-cli --data-urlencode username@username --data-urlencode password@password |
  jq -r '"Authorization: Bearer " + .access_token' >authorization

request=(curl -fsS -H @authorization "${KEYCLOAK_URL}/admin/realms/${REALM}/client-scopes")
found=$("${request[@]}" | jq --arg name "${SCOPE}" 'any(.name == $name)')
if [[ ${found} == false ]]; then
  jq -n --arg name "${SCOPE}" '{name: $name, protocol: "openid-connect"}' | "${request[@]}" --json @-
fi
echo "realm ${REALM} has the client scope ${SCOPE}"
