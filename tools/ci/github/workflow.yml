# Copy this to .github/workflows/memory.yml. It expects vkpool as a submodule in third_party/vkpool.
# Set the repository's variable VKPOOL_RELEASE to the URL of a release's files, or vkpool is built and cached.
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
      - id: vkpool
        run: echo "commit=$(git rev-parse HEAD:third_party/vkpool)" >>"$GITHUB_OUTPUT"
      - uses: actions/cache@v4
        if: vars.VKPOOL_RELEASE == ''
        with:
          path: third_party/vkpool/build
          key: vkpool-${{ runner.os }}-${{ steps.vkpool.outputs.commit }}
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
