set(VKPOOL_GENERATED_DIR "${PROJECT_BINARY_DIR}/generated")
file(MAKE_DIRECTORY "${VKPOOL_GENERATED_DIR}")

add_library(vkpool_settings INTERFACE)
target_include_directories(vkpool_settings INTERFACE
  "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
target_include_directories(vkpool_settings SYSTEM INTERFACE "${VKPOOL_GENERATED_DIR}")
target_compile_definitions(vkpool_settings INTERFACE VKPOOL_VERSION="${PROJECT_VERSION}")
# Designated initializers leave fields at their defaults on purpose.
target_compile_options(vkpool_settings INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wnon-virtual-dtor
  -Wno-missing-field-initializers $<$<BOOL:${VKPOOL_WERROR}>:-Werror>)
# Reports are the same on every processor: none may fuse a product and a sum, or take a byte for positive.
target_compile_options(vkpool_settings INTERFACE -ffp-contract=off -fsigned-char)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 sees overlapping copies inside std::string that cannot happen.
  target_compile_options(vkpool_settings INTERFACE -Wno-restrict)
endif()
if(VKPOOL_SANITIZERS)
  target_compile_options(vkpool_settings INTERFACE
    -fsanitize=${VKPOOL_SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_compile_definitions(vkpool_settings INTERFACE _GLIBCXX_ASSERTIONS)
  target_link_options(vkpool_settings INTERFACE -fsanitize=${VKPOOL_SANITIZERS})
endif()

if(WIN32)
  set(VKPOOL_SYSTEM windows)
  set(VKPOOL_OTHER_SYSTEM posix)
else()
  set(VKPOOL_SYSTEM posix)
  set(VKPOOL_OTHER_SYSTEM windows)
endif()
if(MINGW)
  # A folder that is compiled as one file has more sections than a plain object file can hold.
  target_compile_options(vkpool_settings INTERFACE -Wa,-mbig-obj)
endif()

# The shared library exports only what the version script lists. Windows goes by VKPOOL_API instead,
# and the .def file is for making another compiler's import library.
function(vkpool_limit_exports target script)
  target_link_options(${target} PRIVATE LINKER:--gc-sections)
  if(WIN32)
    target_link_options(${target} PRIVATE
      "LINKER:--output-def,$<TARGET_FILE_DIR:${target}>/$<TARGET_FILE_BASE_NAME:${target}>.def")
  else()
    target_link_options(${target} PRIVATE LINKER:--as-needed "LINKER:--version-script=${script}")
  endif()
endfunction()

# One static library for the folder src/NAME. USES names the folders it may include, which
# scripts/check-layers holds it to.
function(vkpool_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TYPE" "USES;LINKS")
  if(NOT arg_TYPE)
    set(arg_TYPE STATIC)
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/${name}/*.cpp")
  list(FILTER sources EXCLUDE REGEX "/src/system/${VKPOOL_OTHER_SYSTEM}/")
  add_library(vkpool_${name} ${arg_TYPE} ${sources})
  list(TRANSFORM arg_USES PREPEND vkpool_)
  set(scope PRIVATE)
  if(arg_TYPE STREQUAL STATIC)
    set(scope PUBLIC)
  endif()
  target_link_libraries(vkpool_${name} ${scope} vkpool_settings ${arg_USES} ${arg_LINKS})
endfunction()

# For code that goes into a shared library, which then keeps only what it uses.
function(vkpool_position_independent target)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target} PRIVATE -ffunction-sections -fdata-sections -fno-semantic-interposition)
endfunction()

# For code that runs once for each report and not for each event. It then compiles a third faster.
function(vkpool_optimise_lightly)
  foreach(target IN LISTS ARGN)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  endforeach()
endfunction()

# Builds every generated file, which is all that clang-tidy needs of a build.
add_custom_target(vkpool_generated)

function(vkpool_needs_generated target file)
  add_custom_target(vkpool_generate_${file} DEPENDS "${VKPOOL_GENERATED_DIR}/${file}")
  add_dependencies(${target} vkpool_generate_${file})
  add_dependencies(vkpool_generated vkpool_generate_${file})
endfunction()

# Makes NAME.inc for the target, which defines CONSTANT as the text of the files that follow.
function(vkpool_embed target name constant)
  set(script "${PROJECT_SOURCE_DIR}/cmake/Embed.cmake")
  add_custom_command(
    OUTPUT "${VKPOOL_GENERATED_DIR}/${name}.inc"
    COMMAND "${CMAKE_COMMAND}" -DNAME=${constant} "-DINPUTS=${ARGN}" "-DOUTPUT=${VKPOOL_GENERATED_DIR}/${name}.inc"
            -P "${script}"
    DEPENDS ${ARGN} "${script}"
    VERBATIM)
  vkpool_needs_generated(${target} ${name}.inc)
endfunction()
