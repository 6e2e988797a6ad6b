# What `cmake --install` lays out. The tree can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(layer_folder "${CMAKE_INSTALL_LIBDIR}/vkpool")
file(RELATIVE_PATH layer_from_program "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}/vkpool")
target_compile_definitions(vkpool PRIVATE VKPOOL_INSTALLED_LAYER="${layer_from_program}")
install(TARGETS vkpool)
install(TARGETS vkpool_layer DESTINATION "${layer_folder}")
install(FILES "${PROJECT_BINARY_DIR}/layer/VkLayer_vkpool_record.json" DESTINATION "${layer_folder}")
install(DIRECTORY "include/vkpool" TYPE INCLUDE)
install(FILES tools/python/vkpool_torch.py "cmake/VkpoolGate.cmake"
        DESTINATION "${CMAKE_INSTALL_DATADIR}/vkpool")
install(DIRECTORY tools/examples DESTINATION "${CMAKE_INSTALL_DATADIR}/vkpool")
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
