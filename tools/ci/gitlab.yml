# Copy this into .gitlab-ci.yml. It expects vkpool as a submodule in third_party/vkpool.
# Set the variable VKPOOL_RELEASE to the URL of a release's files, or each run builds vkpool.
memory:
  image: buildpack-deps:bookworm-curl
  variables:
    GIT_SUBMODULE_STRATEGY: normal
  script:
    - folder=$(INPUT_RELEASE=$VKPOOL_RELEASE third_party/vkpool/tools/ci/find.sh)
    - export PATH=$folder:$PATH
    - ./record-trace.sh # Yours: it writes trace.json.
    - vkpool gate trace.json --baseline memory-baseline.json --junit memory.xml
  artifacts:
    when: always
    paths: [trace.json]
    reports:
      junit: memory.xml
