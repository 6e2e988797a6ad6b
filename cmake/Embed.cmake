# Writes the files in INPUTS to OUTPUT as the C++ constant NAME, for use inside an HTML page.
# It is an array, because MSVC takes no string literal above 64 KB.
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
if(text MATCHES "</script|</style")
  message(FATAL_ERROR "${INPUTS} cannot be embedded: it holds ${CMAKE_MATCH_0}")
endif()
string(HEX "${text}" bytes)
string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${bytes}")
file(WRITE "${OUTPUT}" "constexpr char ${NAME}Bytes[] = {${bytes}0};\n"
                       "constexpr std::string_view ${NAME}(${NAME}Bytes, sizeof ${NAME}Bytes - 1);\n")
