# Writes the files in INPUTS to OUTPUT as one raw string literal, for use inside an HTML page.
set(text "")
foreach(input IN LISTS INPUTS)
  file(READ "${input}" part)
  if(input MATCHES "/render/page/.*\\.js$")
    # The page's modules become one script with one scope.
    string(REGEX REPLACE "(^|\n)import [^;]*;" "" part "${part}")
    string(REGEX REPLACE "(^|\n)export " "\\1" part "${part}")
  endif()
  string(APPEND text "${part}\n")
endforeach()
# A browser's developer tools would fetch a source map.
string(REGEX REPLACE "//# sourceMappingURL=[^\n]*" "" text "${text}")
if(text MATCHES "</script|</style|\\)vkpool\"")
  message(FATAL_ERROR "${INPUTS} cannot be embedded: it holds ${CMAKE_MATCH_0}")
endif()
file(WRITE "${OUTPUT}" "R\"vkpool(${text})vkpool\"\n")
