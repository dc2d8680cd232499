# yaml-language-server: $schema=units.schema.json
#
# See the objects:   unitize render
# Look for mistakes: unitize check
# Run the Job:       unitize apply
# Remove it:         unitize delete hello
unitize: {version: 2}

# Templates read this as .Release, and the whole file as .Values.
release: {namespace: default, revision: 1}

# Variables of every unit. They fill the ${...} in the base.
vars:
  # Where a unit's rules apply. It must exist. A Job runs in kube-job, unless its unit has a `namespace`.
  JOB_TARGET_NAMESPACE: '{{ .Release.Namespace }}'

unit_templates:
  kube-job:
    kustomization_spec: {path: ./kube-job, force: true}
    # A Job cannot be changed. This ends names in a hash, so that an edit makes a new Job.
    hash_suffix: true

units:
  hello:
    unit_templates: [kube-job]
    # Arrives byte for byte: there is nothing to escape.
    script: scripts/hello.sh
    # The script's environment.
    env:
      GREETING: Hello
    # What the script may do in the target namespace.
    rules:
    - {apiGroups: [""], resources: [configmaps], verbs: [list]}
