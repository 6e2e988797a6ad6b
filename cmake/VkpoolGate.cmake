# vkpool_add_gate(NAME TRACES trace... BASELINE file [CONFIG file] [RECORD command...] [ARGS option...])
#
# Adds the test NAME, which runs `vkpool gate` and writes NAME.xml, and the target NAME-update,
# which writes the baseline. RECORD runs before either, in the current binary folder.
# BASELINE and CONFIG are relative to the current source folder. So are TRACES, unless RECORD makes
# them; they are then files, and are deleted before it runs.
# The program is VKPOOL_EXECUTABLE, the target vkpool, or the one on the path.
function(vkpool_add_gate name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "BASELINE;CONFIG" "TRACES;RECORD;ARGS")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_TRACES OR NOT arg_BASELINE)
    message(FATAL_ERROR "Usage: vkpool_add_gate(NAME TRACES trace... BASELINE file "
                        "[CONFIG file] [RECORD command...] [ARGS option...])")
  endif()
  if(TARGET vkpool AND NOT VKPOOL_EXECUTABLE)
    set(gate vkpool gate)
  else()
    find_program(VKPOOL_EXECUTABLE vkpool REQUIRED)
    set(gate "${VKPOOL_EXECUTABLE}" gate)
  endif()

  set(trace_folder "${CMAKE_CURRENT_SOURCE_DIR}")
  set(traces "")
  set(forget "")
  set(record "")
  if(arg_RECORD)
    set(trace_folder "${CMAKE_CURRENT_BINARY_DIR}")
    set(record COMMAND ${arg_RECORD})
  endif()
  foreach(trace IN LISTS arg_TRACES)
    cmake_path(ABSOLUTE_PATH trace BASE_DIRECTORY "${trace_folder}")
    list(APPEND gate "${trace}")
    list(APPEND traces "${trace}")
  endforeach()
  cmake_path(ABSOLUTE_PATH arg_BASELINE)
  list(APPEND gate --baseline "${arg_BASELINE}" ${arg_ARGS})
  if(arg_CONFIG)
    cmake_path(ABSOLUTE_PATH arg_CONFIG)
    list(APPEND gate --config "${arg_CONFIG}")
  endif()

  add_test(NAME "${name}" COMMAND ${gate} --junit "${CMAKE_CURRENT_BINARY_DIR}/${name}.xml")
  if(arg_RECORD)
    # A trace left by an earlier run must not pass for a fresh one.
    set(forget COMMAND "${CMAKE_COMMAND}" -E rm -f ${traces})
    add_test(NAME "${name}-forget" ${forget})
    add_test(NAME "${name}-record" ${record})
    set_tests_properties("${name}-forget" "${name}-record" PROPERTIES FIXTURES_SETUP "${name}")
    set_tests_properties("${name}-record" PROPERTIES DEPENDS "${name}-forget")
    set_tests_properties("${name}" PROPERTIES FIXTURES_REQUIRED "${name}")
  endif()
  add_custom_target("${name}-update" ${forget} ${record} COMMAND ${gate} --update VERBATIM)
endfunction()
