name: colorpoly audit
description: Prove that an exported tree model equals its trained model before it ships.

inputs:
  folder:
    description: The folder with the *_trees.json files, or one file such as model.onnx.
    default: models-js
  args:
    description: More flags for `audit check`, quoted as in a shell.
    default: ""

outputs:
  verdict:
    description: pass, fail, incomplete or none.
    value: ${{ steps.audit.outputs.verdict }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: "3.11"
        update-environment: false
    # The job's own Python is left as it was, so these steps must find this one's library themselves.
    - name: Install the gate
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        export LD_LIBRARY_PATH="$(dirname "$PYTHON")/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$PYTHON" -m venv "$RUNNER_TEMP/colorpoly"
        "$RUNNER_TEMP/colorpoly/bin/pip" install --quiet "${GITHUB_ACTION_PATH}[onnx]"
    - id: audit
      name: Audit
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        FOLDER: ${{ inputs.folder }}
        ARGS: ${{ inputs.args }}
      run: |
        export LD_LIBRARY_PATH="$(dirname "$PYTHON")/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$RUNNER_TEMP/colorpoly/bin/python" -P - <<'PYTHON'
        import os, secrets, shlex, subprocess, sys

        try:
            args = shlex.split(os.environ["ARGS"])
        except ValueError:
            with open(os.environ["GITHUB_OUTPUT"], "a") as output:
                print("verdict=none", file=output)
            print("::error::args has a quotation mark that is never closed, or ends in a backslash")
            sys.exit(2)
        # Text from the audited files must not be read as workflow commands.
        token = secrets.token_hex()
        print(f"::stop-commands::{token}", flush=True)
        flags = ["--github-summary", *args, "--", os.environ["FOLDER"]]
        code = subprocess.run([sys.executable, "-P", "-m", "audit", "check", *flags]).returncode
        print(f"::{token}::")
        with open(os.environ["GITHUB_OUTPUT"], "a") as output:
            print("verdict=" + {0: "pass", 1: "fail", 3: "incomplete"}.get(code, "none"), file=output)
        sys.exit(code)
        PYTHON
