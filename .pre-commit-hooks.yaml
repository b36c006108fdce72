- id: planwatch
  name: planwatch
  description: Judge system-upgrade-controller Plans against a snapshot of the cluster
  entry: planwatch check --offline
  args: [-f, .]
  # pre-commit's Rust support cannot install from a Cargo workspace, so planwatch must be on PATH.
  language: system
  files: (?i)\.(ya?ml|json)$
  # A Plan is judged with the snapshot and the other Plans, whichever file changed.
  pass_filenames: false
