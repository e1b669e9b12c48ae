# The promises of each release. What is in the folders v1, v2 and so on is never edited.
foreach(release v1 v2)
  add_executable(released_${release} released_${release}.c)
  target_compile_definitions(released_${release} PRIVATE
    RELEASE="${CMAKE_CURRENT_SOURCE_DIR}/${release}")
  target_link_libraries(released_${release} PRIVATE test_support ZLIB::ZLIB)
  set_target_properties(released_${release} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME released_${release} COMMAND released_${release})
  set_tests_properties(released_${release} PROPERTIES TIMEOUT 600)
endforeach()

# It sees only the headers beside it.
add_library(released_v2_plugin MODULE v2/plugin.c)
set_target_properties(released_v2_plugin PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(released_v2 PRIVATE PLUGIN="$<TARGET_FILE:released_v2_plugin>")
add_dependencies(released_v2 released_v2_plugin)

# feedline.hpp is compiled into its programs, so its promise is that their source still compiles.
add_library(released_v2_cpp OBJECT v2/names.cc)
target_link_libraries(released_v2_cpp PRIVATE feedline)
target_compile_options(released_v2_cpp PRIVATE -O0)

if(Python_FOUND)
  add_test(NAME released COMMAND Python::Interpreter -m pytest --noconftest -q ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(released PROPERTIES
    ENVIRONMENT FEEDLINE_LIBRARY=$<TARGET_FILE:feedline> RESOURCE_LOCK maven)
endif()
