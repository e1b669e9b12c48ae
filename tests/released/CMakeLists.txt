# The promises of earlier releases. What is in the folders v1, v2 and so on is never edited.
add_executable(released_v1 released_v1.c)
target_compile_definitions(released_v1 PRIVATE RELEASE="${CMAKE_CURRENT_SOURCE_DIR}/v1")
target_link_libraries(released_v1 PRIVATE test_support ZLIB::ZLIB)
set_target_properties(released_v1 PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_test(NAME released_v1 COMMAND released_v1)

if(Python_FOUND)
  add_test(NAME released COMMAND Python::Interpreter -m pytest --noconftest -q ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(released PROPERTIES
    ENVIRONMENT FEEDLINE_LIBRARY=$<TARGET_FILE:feedline> RESOURCE_LOCK maven)
endif()
