find_package(cmocka REQUIRED)

add_library(test_support STATIC
  c/support.c c/calls.c c/gpu_support.cu c/photos.c c/plugin_files.c c/plugin_support.c c/races.c
  c/text_programs.c c/web_server.c)
target_include_directories(test_support PUBLIC c)
target_compile_definitions(test_support PUBLIC _GNU_SOURCE)
target_link_libraries(test_support PUBLIC
  feedline cmocka::cmocka CUDA::cudart_static dlpack::dlpack JPEG::JPEG PNG::PNG m)

# Tests in C, and that of feedline.hpp, use the ABI alone. The others in C++ reach into the core,
# for logic that the ABI cannot show without a GPU.
file(GLOB test_sources CONFIGURE_DEPENDS c/test_*.c c/test_*.cc)
if(FEEDLINE_SANITIZER)
  # A sanitizer has a heap of its own, which these could neither replace nor measure.
  list(FILTER test_sources EXCLUDE REGEX "test_(allocation|soak)")
  target_compile_definitions(test_support PUBLIC SANITIZED)
  # The emulated GPU has one thread, and takes minutes unless it is optimized.
  if(FEEDLINE_SANITIZER STREQUAL thread)
    list(FILTER test_sources EXCLUDE REGEX "test_.*_stages")
  endif()
  set_source_files_properties(c/test_jpeg_stages.cc c/test_png_stages.cc c/test_progressive_stages.cc
    PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
endif()
if(FEEDLINE_SANITIZER OR NOT TARGET feedline_arrow)  # A sanitizer build makes no modules.
  list(FILTER test_sources EXCLUDE REGEX "test_remote\\.c$")
endif()
if(FEEDLINE_SANITIZER OR NOT TARGET feedline_media)
  list(FILTER test_sources EXCLUDE REGEX "test_video\\.c$")
endif()
add_custom_target(c_tests)
foreach(source IN LISTS test_sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  if(source MATCHES "\\.c$" OR name STREQUAL test_cpp)
    target_link_libraries(${name} PRIVATE test_support)
  else()
    target_link_libraries(${name} PRIVATE feedline_core cmocka::cmocka)
  endif()
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
  add_dependencies(c_tests ${name})
endforeach()
foreach(name test_allocation test_remote test_video)
  if(TARGET ${name})
    add_dependencies(${name} modules)
  endif()
endforeach()
set_target_properties(test_statistics PROPERTIES ENABLE_EXPORTS ON)  # For NVTX to find.
add_subdirectory(c/stand_in)
add_subdirectory(c/plugins)
add_dependencies(test_plugin_loading test_plugin_files)
add_dependencies(test_plugin_failures test_plugin_files)
add_dependencies(test_plugins test_plugin_files)
add_dependencies(test_cpp sample_plugin)
if(TARGET test_allocation)
  target_sources(test_allocation PRIVATE c/failing_heap.c)
  add_dependencies(test_allocation sample_plugin)
endif()
if(NOT FEEDLINE_SANITIZER)  # Arrow itself is not instrumented, and is slow to compile against.
  add_dependencies(test_tables modules)
endif()

# The wrapper must be free of warnings in the oldest language that it serves.
add_library(cpp17_check OBJECT ${PROJECT_SOURCE_DIR}/samples/cpp/augment.cc)
target_link_libraries(cpp17_check PRIVATE feedline)
target_compile_options(cpp17_check PRIVATE -O0 -Wpedantic -Wshadow -Wconversion -Werror)
set_target_properties(cpp17_check PROPERTIES CXX_STANDARD 17 EXPORT_COMPILE_COMMANDS OFF)

# `./dev fuzz` builds these with clang. This target gives the linter their compile commands.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cc)
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL ${fuzz_sources})
target_include_directories(fuzz_targets PRIVATE c)
target_link_libraries(fuzz_targets PRIVATE feedline_core)

add_subdirectory(languages)
add_subdirectory(released)

# Each compiles the library anew. The first is cheap once ccache has it for the same CUDAARCHS.
add_test(NAME packages COMMAND ${PROJECT_SOURCE_DIR}/dev package)
add_test(NAME pip_from_source
  COMMAND python -m pytest -q --noconftest ${CMAKE_CURRENT_SOURCE_DIR}/packages/from_source.py)
set_tests_properties(packages pip_from_source PROPERTIES LABELS heavy RUN_SERIAL ON TIMEOUT 10800)

add_test(NAME frame_server COMMAND frame_server)
if(NOT DEFINED ENV{FEEDLINE_REQUIRE_GPU})
  set_tests_properties(frame_server PROPERTIES SKIP_RETURN_CODE 77)
endif()

if("python" IN_LIST FEEDLINE_LANGUAGES)
  add_test(NAME pytest COMMAND Python::Interpreter -m pytest -q -n auto --dist worksteal
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  # `./dev test --all` makes this environment from frameworks/environment.yml.
  add_test(NAME frameworks COMMAND ${PROJECT_SOURCE_DIR}/build/frameworks/bin/python
    -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/frameworks)
  # That environment alone has torchvision and DALI, whose comparisons the entry `pytest` skips.
  add_test(NAME frameworks_torchvision COMMAND ${PROJECT_SOURCE_DIR}/build/frameworks/bin/python
    -m pytest -q -k "torchvision or dali" WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  add_test(NAME python_soak COMMAND ${CMAKE_COMMAND} -E env FEEDLINE_SOAK_TIMES=30
    ${Python_EXECUTABLE} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/python/test_soak_features.py)
  set_tests_properties(pytest python_soak frameworks frameworks_torchvision PROPERTIES ENVIRONMENT
    "FEEDLINE_LIBRARY=$<TARGET_FILE:feedline>;PYTHONPATH=${PROJECT_BINARY_DIR}/python")
  set_tests_properties(pytest PROPERTIES TIMEOUT 1200 COST 1000)  # The longest starts first.
  set_tests_properties(python_soak frameworks frameworks_torchvision
    PROPERTIES LABELS heavy TIMEOUT 1200)
endif()
