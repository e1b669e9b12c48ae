# Refuses a machine that cannot build Feedline, before CMake's own long and obscure messages.
cmake_host_system_information(RESULT host QUERY OS_NAME OS_PLATFORM)
if(NOT host STREQUAL "Linux;x86_64")
  list(JOIN host " on " host)
  message(FATAL_ERROR "Feedline builds only for Linux on x86_64, and this is ${host}.")
endif()

if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  find_program(nvcc nvcc HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ENV CUDA_PATH
    PATHS /usr/local/cuda PATH_SUFFIXES bin NO_CACHE)
  if(NOT nvcc)
    message(FATAL_ERROR "Building Feedline needs nvcc, the compiler of CUDA 13, even for use with "
      "no GPU. It is not on the PATH, and CUDACXX does not name it. See docs/installing.md.")
  endif()
  set(CMAKE_CUDA_COMPILER ${nvcc})
endif()
