cmake_minimum_required(VERSION 3.26)

include(packaging/preflight.cmake)

# Machine code for Ampere and Hopper; every other card from Turing on compiles the PTX once.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 75-virtual 80-real 90-real)
endif()

project(Feedline VERSION 0.2.0 LANGUAGES C CXX CUDA)

option(FEEDLINE_TESTS "Build the tests, samples and benchmarks" ON)
set(FEEDLINE_LANGUAGES "" CACHE STRING "The bindings to build: any of python, java and csharp")
set(FEEDLINE_WITHOUT_MODULES "" CACHE STRING "The modules to leave out, such as arrow")
set(FEEDLINE_SANITIZER "" CACHE STRING "Build host code with -fsanitize=<this>")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

find_package(CUDAToolkit 13 REQUIRED)
find_package(dlpack REQUIRED)
find_package(GIF 5 REQUIRED)
find_package(JPEG REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(PNG REQUIRED)
find_package(Threads REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(DEFLATE REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(EXIF REQUIRED IMPORTED_TARGET libexif)
pkg_check_modules(HIGHWAY REQUIRED IMPORTED_TARGET libhwy)
pkg_check_modules(LZ4 REQUIRED IMPORTED_TARGET liblz4)
pkg_check_modules(MPG123 REQUIRED IMPORTED_TARGET libmpg123>=1.26)
pkg_check_modules(OGG REQUIRED IMPORTED_TARGET ogg)
pkg_check_modules(SNDFILE REQUIRED IMPORTED_TARGET sndfile)
pkg_check_modules(WEBP REQUIRED IMPORTED_TARGET libwebp libwebpdemux)
# Only its tar reader is linked. The shared library would bring ICU, OpenSSL and code under the GPL.
find_library(ARCHIVE_LIBRARY libarchive.a REQUIRED)

# Fused multiply-adds are off so that code shared by the CPU and the GPU rounds alike on both.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wno-missing-field-initializers;-ffp-contract=off>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;--fmad=false;-lineinfo>")
if(FEEDLINE_SANITIZER)
  set(sanitize -fsanitize=${FEEDLINE_SANITIZER} -fno-sanitize-recover=all)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${sanitize};-g1;-O0>")
  # With the times of its files in it, ccache could never reuse the precompiled header.
  add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,Clang>:SHELL:-Xclang -fno-pch-timestamp>")
  add_link_options(${sanitize})
endif()

# The static CUDA runtime lets the library load where there is no CUDA at all.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS core/*.cc core/*.cu)
add_library(feedline_core STATIC ${core_sources})
target_include_directories(feedline_core PUBLIC core)
target_link_libraries(feedline_core PUBLIC
  ${ARCHIVE_LIBRARY} CUDA::cudart_static dlpack::dlpack GIF::GIF JPEG::JPEG
  nlohmann_json::nlohmann_json PkgConfig::EXIF PkgConfig::HIGHWAY PkgConfig::MPG123
  PkgConfig::OGG PkgConfig::SNDFILE PkgConfig::WEBP PNG::PNG Threads::Threads TIFF::TIFF ZLIB::ZLIB
  PkgConfig::DEFLATE PkgConfig::LZ4 ${CMAKE_DL_LIBS})
# Only the code that serves plug-ins speaks the C ABI.
file(GLOB plugin_sources CONFIGURE_DEPENDS core/plugin/*.cc)
set_source_files_properties(${plugin_sources}
  PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/capi/include)
set_source_files_properties(core/base/module.cc
  PROPERTIES COMPILE_DEFINITIONS FEEDLINE_VERSION="${PROJECT_VERSION}" SKIP_PRECOMPILE_HEADERS ON)
# These let square roots, and loops that choose between two results, vectorize. No result changes.
set_source_files_properties(
  core/ops/audio/vectorized.cc core/ops/math/evaluate.cc
  PROPERTIES COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math" SKIP_PRECOMPILE_HEADERS ON)
# The same for the operators that are one .cu file, whose CPU code goes through nvcc.
file(GLOB_RECURSE operator_kernels CONFIGURE_DEPENDS core/ops/*.cu)
set_source_files_properties(${operator_kernels} PROPERTIES
  COMPILE_OPTIONS "-Xcompiler=-ffp-contract=off,-fno-math-errno,-fno-trapping-math")
if(FEEDLINE_SANITIZER)
  target_precompile_headers(feedline_core PUBLIC
    "$<$<COMPILE_LANGUAGE:CXX>:${PROJECT_SOURCE_DIR}/tools/precompiled.h>")
endif()

# Operators register themselves and nothing refers to them, so the whole archive is linked. The
# library is never unloaded: its threads and exit handlers may outlive a dlclose.
file(GLOB capi_sources CONFIGURE_DEPENDS capi/*.cc)
add_library(feedline SHARED ${capi_sources})
target_include_directories(feedline PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/capi/include>)
set_source_files_properties(capi/library.cc
  PROPERTIES COMPILE_DEFINITIONS FEEDLINE_VERSION="${PROJECT_VERSION}")
target_link_libraries(feedline PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,feedline_core>")
target_link_options(feedline PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/capi/feedline.map LINKER:-z,nodelete)
set_target_properties(feedline PROPERTIES
  SOVERSION 1 PUBLIC_HEADER ${PROJECT_SOURCE_DIR}/capi/include/feedline.h
  LINK_DEPENDS ${PROJECT_SOURCE_DIR}/capi/feedline.map)
include(packaging/c.cmake)
add_subdirectory(modules)

if(FEEDLINE_TESTS)
  enable_testing()
endif()
include(packaging/portable.cmake)
include(swig/swig.cmake)
foreach(language IN LISTS FEEDLINE_LANGUAGES)
  add_subdirectory(bindings/${language})
endforeach()
if(FEEDLINE_TESTS)
  add_subdirectory(samples)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
