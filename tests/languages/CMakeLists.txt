# What the four languages must have in common.
foreach(program behaviours exchange)
  add_executable(${program} ${program}/${program}.c)
  target_include_directories(${program} PRIVATE ${PROJECT_SOURCE_DIR}/samples/c)
  target_link_libraries(${program} PRIVATE feedline)
endforeach()

foreach(language python java csharp)
  if(NOT language IN_LIST FEEDLINE_LANGUAGES)
    return()
  endif()
endforeach()

add_test(NAME languages_build
  COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR}
    --target behaviours_java deit_java evaluate_java exchange_java quickstart_java)
add_test(NAME languages COMMAND Python::Interpreter -m pytest --noconftest -q ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(languages_build PROPERTIES FIXTURES_SETUP languages RESOURCE_LOCK maven)
set_tests_properties(languages PROPERTIES FIXTURES_REQUIRED languages TIMEOUT 300
  ENVIRONMENT "FEEDLINE_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_BINARY_DIR}/python")
