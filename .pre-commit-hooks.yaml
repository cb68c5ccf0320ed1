- id: audit
  name: audit the exported tree models
  description: Prove that an exported tree model equals its LightGBM booster.
  language: python
  entry: audit check
  args: [models-js]
  pass_filenames: false
  # A deleted file or a changed setting can break a release too, and no file filter sees a deletion.
  always_run: true
  # Without this, it would run once for every type of hook that is installed.
  stages: [pre-commit, manual]
  minimum_pre_commit_version: "3.2.0"
