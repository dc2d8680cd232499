# yaml-language-server: $schema=units.schema.json
#
# See the objects:   unitize render
# Look for mistakes: unitize check
# Run the Job:       unitize apply
# See what has run:  unitize status
# Remove it:         unitize delete hello
unitize:
  version: 2
  # Keeps `depends_on` under `unitize render | kubectl apply -f -`, where all Jobs start at once.
  order_in_pipe: true

# Templates read this as .Release, and the whole file as .Values.
release:
  # With the namespace, it tells this project's objects and runs from those of others. A new name starts afresh.
  name: RELEASE_NAME
  namespace: default
  revision: 1

unit_templates:
  kube-job:
    kustomization_spec: {path: ./kube-job, force: true}
    # Where a Job runs, and where its rules apply. It must exist.
    namespace: '{{ .Release.Namespace }}'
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
    # What the script may do in its namespace.
    rules:
    - {apiGroups: [""], resources: [configmaps], verbs: [list]}
