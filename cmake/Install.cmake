# What `cmake --install` lays out. The tree can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Builds all that is installed, and no test.
add_custom_target(vkpool_installable)
add_dependencies(vkpool_installable vkpool_library)

if(VKPOOL_PROGRAM)
  install(TARGETS vkpool)
  add_dependencies(vkpool_installable vkpool)
endif()
# It finds ONNX where the build did, so it is installed only on request and is in no package.
if(TARGET vkpool_onnx)
  install(TARGETS vkpool_onnx COMPONENT onnx EXCLUDE_FROM_ALL)
endif()
if(TARGET vkpool_layer)
  set(layer_folder "${CMAKE_INSTALL_LIBDIR}/vkpool")
  file(RELATIVE_PATH layer_from_program "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}/vkpool")
  target_compile_definitions(vkpool PRIVATE VKPOOL_INSTALLED_LAYER="${layer_from_program}")
  install(TARGETS vkpool_layer DESTINATION "${layer_folder}")
  install(FILES "${PROJECT_BINARY_DIR}/layer/VkLayer_vkpool_record.json" DESTINATION "${layer_folder}")
  install(DIRECTORY "${PROJECT_BINARY_DIR}/layer/vulkan" DESTINATION "${layer_folder}")
endif()
install(DIRECTORY "include/vkpool" TYPE INCLUDE)
install(FILES tools/python/vkpool_torch.py "cmake/VkpoolGate.cmake"
        DESTINATION "${CMAKE_INSTALL_DATADIR}/vkpool")
install(DIRECTORY tools/examples tools/ci DESTINATION "${CMAKE_INSTALL_DATADIR}/vkpool" USE_SOURCE_PERMISSIONS)
install(FILES "traces/tiny.json" "traces/staging.csv"
        DESTINATION "${CMAKE_INSTALL_DATADIR}/vkpool/examples/traces")

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/vkpool")
install(TARGETS vkpool_library EXPORT vkpoolTargets INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(EXPORT vkpoolTargets NAMESPACE vkpool:: DESTINATION "${package_folder}")
configure_package_config_file(cmake/vkpoolConfig.cmake.in vkpoolConfig.cmake
  INSTALL_DESTINATION "${package_folder}" PATH_VARS CMAKE_INSTALL_BINDIR CMAKE_INSTALL_DATADIR)
write_basic_package_version_file(vkpoolConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/vkpoolConfig.cmake" "${PROJECT_BINARY_DIR}/vkpoolConfigVersion.cmake"
        DESTINATION "${package_folder}")

# The program writes these itself, so they follow its options.
if(VKPOOL_PROGRAM AND NOT CMAKE_CROSSCOMPILING AND NOT VKPOOL_SANITIZERS)
  set(kinds man bash zsh fish)
  set(places "${CMAKE_INSTALL_MANDIR}/man1/vkpool.1" "${CMAKE_INSTALL_DATADIR}/bash-completion/completions/vkpool"
      "${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions/_vkpool" "${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d/vkpool.fish")
  foreach(kind place IN ZIP_LISTS kinds places)
    set(manual "${VKPOOL_GENERATED_DIR}/manual.${kind}")
    add_custom_command(OUTPUT "${manual}" COMMAND vkpool manual ${kind} > "${manual}" DEPENDS vkpool VERBATIM)
    list(APPEND manuals "${manual}")
    cmake_path(GET place PARENT_PATH folder)
    cmake_path(GET place FILENAME name)
    install(FILES "${manual}" DESTINATION "${folder}" RENAME "${name}")
  endforeach()
  add_custom_target(vkpool_manuals ALL DEPENDS ${manuals})
  add_dependencies(vkpool_installable vkpool_manuals)
endif()

set(doc_folder "${CMAKE_INSTALL_DATADIR}/doc/vkpool")
install(FILES README.md NOTICE.md DESTINATION "${doc_folder}")
install(FILES traces/README.md DESTINATION "${doc_folder}/traces")
install(DIRECTORY docs DESTINATION "${doc_folder}" PATTERN "*.md" EXCLUDE)
# The pages link to sources, which are installed elsewhere.
file(RELATIVE_PATH headers_from_docs "${CMAKE_INSTALL_FULL_DATADIR}/doc/vkpool/docs" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
file(GLOB pages CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" docs/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
foreach(page IN LISTS pages)
  file(READ "${page}" text)
  string(REGEX REPLACE "]\\(\\.\\./tools/(python/)?" "](../../../vkpool/" text "${text}")
  string(REPLACE "](../include/" "](${headers_from_docs}/" text "${text}")
  file(WRITE "${VKPOOL_GENERATED_DIR}/${page}" "${text}")
  install(FILES "${VKPOOL_GENERATED_DIR}/${page}" DESTINATION "${doc_folder}/docs")
endforeach()
# The licences of what NOTICE.md lists, as the build machine's packages give them.
foreach(package libabsl-dev libcli11-dev libfmt-dev libjs-dygraphs libsimdjson-dev libvulkan-dev
                libvulkan-volk-dev nlohmann-json3-dev)
  file(REAL_PATH "/usr/share/doc/${package}/copyright" licence)
  install(FILES "${licence}" DESTINATION "${doc_folder}/licenses" RENAME "${package}" OPTIONAL)
endforeach()
if(VKPOOL_VMA_INCLUDE_DIR)
  file(READ "${VKPOOL_VMA_INCLUDE_DIR}/vk_mem_alloc.h" licence LIMIT 2000)
  string(REGEX REPLACE "#ifndef.*" "" licence "${licence}")
  file(WRITE "${VKPOOL_GENERATED_DIR}/vulkan-memory-allocator" "${licence}")
  install(FILES "${VKPOOL_GENERATED_DIR}/vulkan-memory-allocator" DESTINATION "${doc_folder}/licenses")
endif()
