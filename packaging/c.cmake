# What `cmake --install` gives a C program: library, headers, CMake config and pkg-config file.
include(CMakePackageConfigHelpers)

install(TARGETS feedline EXPORT Feedline LIBRARY DESTINATION lib PUBLIC_HEADER DESTINATION include
  INCLUDES DESTINATION include)

# A plug-in needs only the headers, and links nothing.
add_library(feedline_plugin INTERFACE)
add_library(Feedline::plugin ALIAS feedline_plugin)
set_target_properties(feedline_plugin PROPERTIES EXPORT_NAME plugin)
target_include_directories(feedline_plugin
  INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/capi/include>)
install(TARGETS feedline_plugin EXPORT Feedline INCLUDES DESTINATION include)
install(FILES ${PROJECT_SOURCE_DIR}/capi/include/feedline_plugin.h DESTINATION include)

# The C++ wrapper is one header, over the same library.
install(FILES ${PROJECT_SOURCE_DIR}/capi/include/feedline.hpp DESTINATION include)

install(EXPORT Feedline NAMESPACE Feedline:: FILE FeedlineConfig.cmake
  DESTINATION lib/cmake/Feedline)
write_basic_package_version_file(FeedlineConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/FeedlineConfigVersion.cmake DESTINATION lib/cmake/Feedline)

configure_file(${CMAKE_CURRENT_LIST_DIR}/feedline.pc.in feedline.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/feedline.pc DESTINATION lib/pkgconfig)

# An installed library goes on finding the libraries that it was built with.
set_target_properties(feedline PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
