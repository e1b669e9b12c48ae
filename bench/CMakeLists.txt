file(GLOB bench_sources CONFIGURE_DEPENDS *.c)
add_executable(feedline_bench ${bench_sources})
target_link_libraries(feedline_bench PRIVATE test_support)
add_dependencies(feedline_bench test_plugin)
