# Installs vkpool-onnx with its own copies of the libraries in conda's folder. Those find each other
# through $ORIGIN already.
file(RELATIVE_PATH libraries_from_program "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}/vkpool/onnx")
set_target_properties(vkpool_onnx PROPERTIES INSTALL_RPATH_USE_LINK_PATH OFF INSTALL_RPATH "$ORIGIN/${libraries_from_program}")
install(TARGETS vkpool_onnx)
string(CONFIGURE [[
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "$<TARGET_FILE:vkpool_onnx>" RESOLVED_DEPENDENCIES_VAR libraries
       PRE_EXCLUDE_REGEXES "^(ld-linux|lib(c|m|dl|rt|pthread)\\.so)")
  set(folder "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/@CMAKE_INSTALL_LIBDIR@/vkpool/onnx")
  file(MAKE_DIRECTORY "${folder}")
  foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME name)
    execute_process(COMMAND "@CMAKE_STRIP@" -o "${folder}/${name}" "${library}" COMMAND_ERROR_IS_FATAL ANY)
  endforeach()
]] copy_libraries @ONLY)
install(CODE "${copy_libraries}")
