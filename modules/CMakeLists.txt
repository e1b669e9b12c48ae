# The modules, which core/base/module.h describes. Each is built if its libraries are found, and is
# listed in the global property FEEDLINE_MODULES. The target `modules` builds them all.
add_custom_target(modules)

# The core's code that a module may call. A second copy of its state does no harm.
set(core ${PROJECT_SOURCE_DIR}/core)
add_library(module_support OBJECT EXCLUDE_FROM_ALL
  ${core}/base/error.cc ${core}/base/large_buffers.cc ${core}/base/printable.cc
  ${core}/base/process.cc ${core}/base/text.cc)
set_target_properties(module_support PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(module_support PUBLIC ${core} ${CMAKE_CURRENT_SOURCE_DIR})
set_source_files_properties(release.cc
  PROPERTIES COMPILE_DEFINITIONS FEEDLINE_VERSION="${PROJECT_VERSION}")

# feedline_module(NAME PKG-CONFIG-MODULE...) builds libfeedline_NAME.so from the folder NAME.
function(feedline_module name)
  pkg_check_modules(MODULE_${name} QUIET IMPORTED_TARGET ${ARGN})
  if(NOT MODULE_${name}_FOUND OR name IN_LIST FEEDLINE_WITHOUT_MODULES)
    list(JOIN ARGN ", " needs)
    message(NOTICE "Feedline is built without its ${name} module, which needs ${needs}.")
    return()
  endif()
  set(target feedline_${name})
  set(map ${PROJECT_SOURCE_DIR}/capi/feedline.map)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cc)
  add_library(${target} MODULE release.cc ${sources})
  target_link_libraries(${target} PRIVATE
    module_support PkgConfig::MODULE_${name} nlohmann_json::nlohmann_json Threads::Threads
    ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE LINKER:--version-script=${map} LINKER:-z,nodelete)
  if(NOT FEEDLINE_SANITIZER)
    target_link_options(${target} PRIVATE LINKER:-z,defs)
  endif()
  set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON LINK_DEPENDS ${map})
  install(TARGETS ${target} LIBRARY DESTINATION lib)
  install(TARGETS ${target} LIBRARY DESTINATION feedline COMPONENT python EXCLUDE_FROM_ALL)
  add_dependencies(modules ${target})
  set_property(GLOBAL APPEND PROPERTY FEEDLINE_MODULES ${name})
endfunction()

feedline_module(arrow arrow>=24 parquet>=24 libcurl)
if(TARGET feedline_arrow)  # Arrow's S3 support brings these, whose pkg-config files are of no use.
  find_library(AWS_CORE_LIBRARY aws-cpp-sdk-core REQUIRED)
  find_library(AWS_CRT_LIBRARY aws-crt-cpp REQUIRED)
  find_library(AWS_IO_LIBRARY aws-c-io REQUIRED)
  target_link_libraries(feedline_arrow PRIVATE
    ${AWS_CORE_LIBRARY} ${AWS_CRT_LIBRARY} ${AWS_IO_LIBRARY})
endif()

feedline_module(media
  libavformat>=61 libavcodec libavutil ffnvcodec>=12 libavif>=1 libheif libopenjp2)
