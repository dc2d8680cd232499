# yaml-language-server: $schema=../../units/units.schema.json
unitize: {version: 1, syntax: angle}

units:
  disk-report:
    kustomization_spec: {path: ./base, force: true}
    vars: {SITE: paris}
