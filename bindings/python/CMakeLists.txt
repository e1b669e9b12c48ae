# Assembles the importable package in <build>/python/feedline, and installs it as the component
# `python`.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.SABIModule)
set(package ${PROJECT_BINARY_DIR}/python/feedline)

set(wrapper ${CMAKE_CURRENT_BINARY_DIR}/native.c)
feedline_swig(python ${wrapper} -noproxy -interface _native)
Python_add_library(_native MODULE USE_SABI 3.11 WITH_SOABI ${wrapper})
target_include_directories(_native PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(_native PRIVATE feedline dlpack::dlpack)
target_compile_options(_native PRIVATE -Wno-unused-parameter)
set_target_properties(_native PROPERTIES
  C_STANDARD 11 LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)

set(reference ${PROJECT_BINARY_DIR}/operator-reference.md)
feedline_generate(python ${package} ${package}/fn/__init__.py)
feedline_generate(reference ${reference} ${reference})
add_custom_target(python ALL DEPENDS _native ${package}/fn/__init__.py ${reference})
add_dependencies(python modules)

# Links, so that an edit needs no build.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/feedline feedline/*)
list(REMOVE_ITEM sources __pycache__)
file(GLOB old_links ${package}/*)
foreach(link IN LISTS old_links)
  if(IS_SYMLINK ${link})
    file(REMOVE ${link})
  endif()
endforeach()
file(MAKE_DIRECTORY ${package})
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/feedline/${source} ${package}/${source} SYMBOLIC)
endforeach()

set(component COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY feedline/ ${package}/fn DESTINATION feedline ${component}
  PATTERN __pycache__ EXCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/capi/include/feedline_plugin.h DESTINATION feedline/include
  ${component})
install(TARGETS _native LIBRARY DESTINATION feedline ${component})
install(TARGETS feedline LIBRARY DESTINATION feedline ${component} NAMELINK_SKIP
  PUBLIC_HEADER DESTINATION feedline/include ${component})
