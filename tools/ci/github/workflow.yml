# Copy this to .github/workflows/memory.yml. It expects vkpool as a submodule in third_party/vkpool.
# Set the repository's variable VKPOOL_RELEASE to the URL of a release's files, or each run builds vkpool.
name: memory
on: [push, pull_request]
permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - uses: ./third_party/vkpool/tools/ci/github/setup
        with:
          release: ${{ vars.VKPOOL_RELEASE }}
      - name: Record a fresh trace
        run: ./record-trace.sh # Yours: it writes trace.json.
      - uses: ./third_party/vkpool/tools/ci/github
        with:
          traces: trace.json
          baseline: memory-baseline.json
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: memory
          path: |
            trace.json
            vkpool-reports
