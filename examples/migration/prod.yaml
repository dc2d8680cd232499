# yaml-language-server: $schema=../../units/units.schema.json
release: {namespace: shop}

backup: {keep_days: 30}

units:
  backup:
    timeout: 2h
    resources:
      requests: {cpu: 500m, memory: 256Mi}
      limits: {memory: 1Gi}
