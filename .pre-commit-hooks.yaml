# Scripts and other files feed a render too, and so does a deletion, so both hooks always run.
- id: unitize-check
  name: unitize check
  description: Finds what a cluster would refuse, or accept and then not run.
  entry: unitize check
  language: rust
  pass_filenames: false
  always_run: true
- id: unitize-render
  name: unitize render
  description: Keeps a folder of rendered manifests current.
  entry: unitize render
  args: [--output-dir, rendered]
  language: rust
  pass_filenames: false
  always_run: true
