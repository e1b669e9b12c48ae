# The library's own objects, linked against a stand-in for CUDA. It has the driver's file name, by
# which the library finds the driver, so both stay out of the folders that are bundled.
add_library(stand_in_cuda SHARED cuda.cc)
target_include_directories(stand_in_cuda PRIVATE ${PROJECT_SOURCE_DIR}/core)
target_include_directories(stand_in_cuda SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
set_target_properties(stand_in_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1
  CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(test_machines test_machines.c ../support.c $<TARGET_OBJECTS:feedline>)
target_include_directories(test_machines PRIVATE .. ${PROJECT_SOURCE_DIR}/capi/include)
target_compile_definitions(test_machines PRIVATE _GNU_SOURCE)
target_link_libraries(test_machines PRIVATE
  stand_in_cuda "$<LINK_LIBRARY:WHOLE_ARCHIVE,feedline_core>" cmocka::cmocka)
set_target_properties(test_machines PROPERTIES
  LINKER_LANGUAGE CXX RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(test_machines feedline)
add_dependencies(c_tests test_machines)
add_test(NAME test_machines COMMAND test_machines)
set_tests_properties(test_machines PROPERTIES TIMEOUT 600)
