find_package(cmocka REQUIRED)

# Tests in C++ reach into the core, for logic that the C ABI cannot show without a GPU.
file(GLOB unit_tests CONFIGURE_DEPENDS c/test_*.cc)
foreach(source IN LISTS unit_tests)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE feedline_core cmocka::cmocka)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
