# Copy this into .gitlab-ci.yml. It expects vkpool as a submodule in third_party/vkpool.
memory:
  image: debian:12
  variables:
    GIT_SUBMODULE_STRATEGY: normal
  script:
    - third_party/vkpool/scripts/build
    - ./record-trace.sh # Yours: it writes trace.json.
    - third_party/vkpool/build/vkpool gate trace.json --baseline memory-baseline.json --junit memory.xml
  artifacts:
    when: always
    paths: [trace.json]
    reports:
      junit: memory.xml
