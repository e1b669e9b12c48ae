# A plug-in of its own project. Copy this folder, and build it against Feedline's C archive:
#   cmake -B build -DCMAKE_PREFIX_PATH=/opt/feedline-0.2.0-linux-x86_64 && cmake --build build
cmake_minimum_required(VERSION 3.26)
project(SamplePlugin C)

if(NOT TARGET Feedline::plugin)
  find_package(Feedline 0.2 REQUIRED)
endif()
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# Before the target is made, which takes its architectures from here.
include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
endif()

add_library(sample_plugin MODULE plugin.c lines.c noise.c)
target_link_libraries(sample_plugin PRIVATE Feedline::plugin)
# Hidden, so that the plug-in's names cannot be mixed up with those of the program that loads it.
set_target_properties(sample_plugin PROPERTIES
  C_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden CUDA_STANDARD 17)

# CMake links the CUDA runtime statically, so the plug-in also loads where there is no CUDA.
if(CMAKE_CUDA_COMPILER)
  target_sources(sample_plugin PRIVATE noise.cu)
  target_compile_definitions(sample_plugin PRIVATE WITH_CUDA)
else()
  message(STATUS "No CUDA compiler was found, so the plug-in gets only its CPU code")
endif()
