name: vkpool setup
description: Put vkpool on the path, so that later steps can record a trace and gate it

inputs:
  release:
    description: The URL or folder of a release's files, from which the program is taken in seconds. Without one it is built
    default: ""

runs:
  using: composite
  steps:
    - shell: bash
      run: |
        folder=$("$GITHUB_ACTION_PATH/../../find.sh")
        [ "$RUNNER_OS" != Windows ] || folder=$(cygpath --windows "$folder")
        echo "$folder" >>"$GITHUB_PATH"
      env:
        INPUT_RELEASE: ${{ inputs.release }}
