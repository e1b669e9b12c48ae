name: feedline
channels:
  - conda-forge
dependencies:
  # Toolchain. The old sysroot keeps the binaries portable to glibc 2.28.
  - cuda-version=13.0
  - cuda-nvcc
  - cuda-cudart-static
  - cuda-nvtx-dev
  - gxx_linux-64=14
  - sysroot_linux-64=2.28
  - cmake
  - ninja
  - pkg-config
  - ccache
  - patchelf
  # Libraries
  - libjpeg-turbo>=3
  - libpng
  - zlib
  - libdeflate
  - lz4-c
  - libwebp
  - libtiff
  - giflib
  - libexif
  - libsndfile
  - mpg123
  - libarchive
  - libhwy
  - dlpack
  - nlohmann_json
  # The arrow module
  - libparquet
  - libcurl
  - aws-sdk-cpp
  # The media module, without code under the GPL
  - ffmpeg=*=lgpl*
  - libheif=*=lgpl*
  - libavif
  - openjpeg
  - ffnvcodec-headers
  # Languages and packages
  - swig>=4.3
  - python=3.12
  - pip
  - scikit-build-core
  - openjdk=17
  - maven
  - dotnet-sdk=8
  # Tests: the references, and the photos of the demo
  - cmocka
  - numpy
  - pillow<13  # From 13 on, it changes the order of its two passes for some sizes.
  - scipy
  - pysoundfile
  - librosa
  - cloudpickle
  - psutil
  - pycocotools
  - pyarrow-core
  - pandas
  - av
  - seaweedfs
  - pytest
  - pytest-xdist
  - scikit-image
  # Linters
  - clang-tools=22
  - clang-22  # The compiler headers that clang-tidy reads.
  - compiler-rt22  # libFuzzer
  - ruff
  - mypy
  - shellcheck
