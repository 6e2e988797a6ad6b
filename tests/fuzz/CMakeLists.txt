# scripts/fuzz builds and runs this. Other builds only compile it, so that it cannot rot.
add_library(vkpool_fuzz_target OBJECT fuzz_target.cpp)
target_link_libraries(vkpool_fuzz_target PUBLIC vkpool_engine vkpool_policy vkpool_sim vkpool_sweep vkpool_report)
if(VKPOOL_SANITIZERS MATCHES "fuzzer")
  add_executable(vkpool_fuzz)
  target_link_libraries(vkpool_fuzz PRIVATE vkpool_fuzz_target)
  target_link_options(vkpool_fuzz PRIVATE -fsanitize=fuzzer)
endif()
