# yaml-language-server: $schema=../../units/units.schema.json
#
# These values are those of dev. prod.yaml overrides them.
unitize: {version: 2, order_in_pipe: true}
release: {name: shop, namespace: shop-dev}

backup:
  schedule: 0 3 * * *
  keep_days: 2

unit_templates:
  database-job:
    kustomization_spec: {path: ../../units/kube-job, force: true}
    hash_suffix: true
    # Beside the application, whose Secret has DATABASE_URL.
    namespace: '{{ .Release.Namespace }}'
    env_from: [secretRef: {name: database}]
    image: docker.io/library/postgres:17-alpine
    timeout: 15m
    external: [Secret/database, PersistentVolumeClaim/backups, 'Namespace/{{ .Release.Namespace }}']

units:
  migrate:
    unit_templates: [database-job]
    script: scripts/migrate.sh
    files: [sql/001-orders.sql]
    retries: 0

  analyze:
    unit_templates: [database-job]
    depends_on: [migrate]
    script: scripts/analyze.sh

  backup:
    unit_templates: [database-job]
    depends_on: [migrate]
    schedule: '{{ .Values.backup.schedule }}'
    time_zone: Etc/UTC
    script: scripts/backup.sh
    env: {KEEP_DAYS: '{{ .Values.backup.keep_days }}'}
    mounts: [{claim: backups, path: /backups}]
    kustomization_spec:
      _patches:
      # A new volume belongs to root. The unit is still a Job when its patches are applied.
      - target: {kind: Job}
        patch: '[{"op": "add", "path": "/spec/template/spec/securityContext/fsGroup", "value": 1000}]'
