# `rest` continues the object Box/box after its name, and `settings` the kustomization that lists it.
replace at the top of a patch does nothing:
  rest: |
    data: {a: old}
  settings: |
    patches:
    - patch: '{apiVersion: v1, kind: Box, metadata: {name: box}, $patch: replace, data: {b: new}}'
two annotations maps are joined:
  rest: |2
      annotations: {a: first, b: first}
      annotations: {b: second, c: second}
braces in an annotation give an empty value:
  rest: |2
      annotations:
        a: {{ X }}
braces elsewhere fail:
  rest: |
    a: {{ X }}
braces in what is never printed pass:
  rest: |
    a: {{ X }}
  settings: |
    patches:
    - patch: '{apiVersion: v1, kind: Box, metadata: {name: box}, $patch: delete}'
a question mark ends a value in a flow list:
  rest: |
    args: [/search?q]
a question mark is text elsewhere:
  rest: |
    args: ["/search?q"]
    path: /search?q
a slash cannot be escaped:
  rest: |
    path: "a\/b"
a backslash may precede a slash:
  rest: |
    path: "a\\/b\t"
    tab: "\x09/"
a test without a value looks for null:
  rest: |
    a: null
  settings: |
    patches:
    - {target: {name: box}, patch: '- {op: test, path: /a}'}
a test without a value fails on a value:
  rest: |
    a: 1
  settings: |
    patches:
    - {target: {name: box}, patch: '- {op: test, path: /a}'}
a field spec cannot index:
  rest: |
    items: [a: {}]
  settings: |
    labels:
    - {pairs: {k: v}, fields: [{path: items/0/a}]}
overwriting the annotations loses the hash:
  rest: |2
      annotations: {a: b}
  settings: |
    configMapGenerator: [{name: made, literals: [a=b]}]
    replacements:
    - source: {kind: Box, fieldPath: metadata.annotations}
      targets: [{select: {kind: ConfigMap}, fieldPaths: [metadata.annotations], options: {create: true}}]
a file of its own makes no trip through text:
  flags: -o out
  rest: |
    folded: >
      a
       b
    flow: {blank: , time: 2020-01-01T10:00:00+00:00}
switches take values and may be repeated:
  flags: --enable-helm --enable-helm=false --helm-debug=true --stack-trace --reorder none --reorder legacy
an annotation takes the style of the one it overwrote into the other places:
  rest: |
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
      annotations:
        note: >
          old
  settings: |
    commonAnnotations: {note: "a\n  b\n"}
the items of a list keep the spelling of JSON:
  rest: |
    ---
    kind: List
    items:
    - {apiVersion: v1, kind: Item, metadata: {name: a, annotations: {a: -0.0, b: 1e3, c: 1.5e-6}}, b: -0.0, c: 1.5e-6}
a JSON patch keeps the sign of zero in an annotation:
  rest: |2
      annotations: {a: -0.0, b: -0}
    c: -0.0
  settings: |
    patches:
    - {target: {name: box}, patch: '- {op: add, path: /d, value: -0.0}'}
what is empty after a JSON patch is in flow style, and nothing else is:
  rest: |
    kept: {}
    list: []
    emptied:
      gone: 1
    filled: {}
    flow: {a: 1}
  settings: |
    patches:
    - target: {kind: Box}
      patch: |
        - {op: remove, path: /emptied/gone}
        - {op: add, path: /filled/a, value: 1}
        - {op: add, path: /added, value: {}}
    replacements:
    - sourceValue: ""
      targets:
      - select: {kind: Box}
        fieldPaths: [kept.new, kept.deep.new, list.0, emptied.new, filled.new, flow.new, added.new]
        options: {create: true}
a time stays as written in a map that a JSON patch left empty:
  rest: |
    empty: {}
    full: {a: 1}
  settings: |
    patches:
    - target: {kind: Box}
      patch: '- {op: add, path: /other, value: 1}'
    replacements:
    - sourceValue: "2001-2-3T04:05:06Z"
      targets:
      - select: {kind: Box}
        fieldPaths: [empty.time, full.time]
        options: {create: true}
a blank value that a JSON patch adds to an empty map is null:
  rest: |
    empty: {}
  settings: |
    patches:
    - target: {kind: Box}
      patch: |
        - op: add
          path: /empty/blank
          value:
        - op: add
          path: /metadata/annotations/blank
          value:
a JSON patch may remove a text that it could not carry:
  rest: |
    text: "\tone\ntwo"
  settings: |
    patches:
    - target: {kind: Box}
      patch: '- {op: remove, path: /text}'
minus zero is an integer after a JSON patch:
  rest: |
    number: -0.0
  settings: |
    patches:
    - target: {kind: Box}
      patch: '- {op: add, path: /other, value: -0.0}'
    replacements:
    - sourceValue: "9223372036854775807"
      targets: [{select: {kind: Box}, fieldPaths: [number]}]
a float cannot be written as an unsigned integer:
  rest: |
    number: !!float 9223372036854775808
a hash is taken of a text that a JSON patch could not carry:
  settings: |
    configMapGenerator: [{name: map, literals: [a=b]}]
    patches:
    - patch: '{apiVersion: v1, kind: ConfigMap, metadata: {name: map}, data: {text: "\tone\ntwo", zero: -0.0}}'
