- id: audit
  name: audit the exported tree models
  description: Prove that an exported tree model equals its LightGBM booster.
  language: python
  entry: audit check
  args: [models-js]
  pass_filenames: false
  # A deleted file or a changed setting can break a release too, and no file filter sees a deletion.
  always_run: true
