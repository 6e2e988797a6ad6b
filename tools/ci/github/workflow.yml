# Copy this to .github/workflows/memory.yml. It expects vkpool as a submodule in third_party/vkpool.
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
