name: vkpool gate
description: Fail when GPU memory reuse or footprint is worse than a committed baseline

inputs:
  traces:
    description: Traces, folders or wildcards, one on each line
    required: true
  baseline:
    description: The file that `vkpool gate --update` wrote
    required: true
  config:
    description: A JSON file of limits
    default: ""
  arguments:
    description: More options for `vkpool gate`, separated by spaces or lines
    default: ""
  reports:
    description: The folder for the JUnit and benchmark files
    default: vkpool-reports
  release:
    description: The URL or folder of a release's files, from which the program is taken in seconds
    default: ""
  vkpool:
    description: The program. By default that of `release` or the one on the path, or else it is built from this action's checkout
    default: ""

runs:
  using: composite
  steps:
    # Inputs travel as variables, so that none is ever read as shell code.
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/gate.sh"'
      env:
        INPUT_TRACES: ${{ inputs.traces }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_REPORTS: ${{ inputs.reports }}
        INPUT_RELEASE: ${{ inputs.release }}
        INPUT_VKPOOL: ${{ inputs.vkpool }}
