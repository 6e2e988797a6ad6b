file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(vkpool ${sources})
target_include_directories(vkpool PRIVATE .)
target_link_libraries(vkpool PRIVATE
  vkpool_check vkpool_engine vkpool_plan vkpool_policy vkpool_report vkpool_sim vkpool_sweep vkpool_vulkan CLI11::CLI11
  Threads::Threads)
set_target_properties(vkpool PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
add_dependencies(vkpool vkpool_layer)

include(GNUInstallDirs)
set(layer_folder "${CMAKE_INSTALL_LIBDIR}/vkpool")
file(RELATIVE_PATH layer_from_program "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}/vkpool")
target_compile_definitions(vkpool PRIVATE VKPOOL_INSTALLED_LAYER="${layer_from_program}")
install(TARGETS vkpool)
install(TARGETS vkpool_layer DESTINATION "${layer_folder}")
install(FILES "${PROJECT_BINARY_DIR}/layer/VkLayer_vkpool_record.json" DESTINATION "${layer_folder}")
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/vkpool" TYPE INCLUDE)
install(FILES python/vkpool_torch.py "${PROJECT_SOURCE_DIR}/cmake/VkpoolGate.cmake"
        DESTINATION "${CMAKE_INSTALL_DATADIR}/vkpool")
install(DIRECTORY examples DESTINATION "${CMAKE_INSTALL_DATADIR}/vkpool")
install(FILES "${PROJECT_SOURCE_DIR}/traces/tiny.json" "${PROJECT_SOURCE_DIR}/traces/staging.csv"
        DESTINATION "${CMAKE_INSTALL_DATADIR}/vkpool/examples/traces")
