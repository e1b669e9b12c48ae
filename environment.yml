name: feedline
channels:
  - conda-forge
dependencies:
  # Toolchain. The old sysroot keeps the binaries portable to glibc 2.28.
  - cuda-version=13.0
  - cuda-nvcc
  - cuda-cudart-static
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
  - libexif
  - dlpack
  - nlohmann_json
  # Tests: the references, and the photos of the demo
  - cmocka
  - python=3.12
  - numpy
  - pillow
  - pytest
  - scikit-image
  # Linters
  - clang-tools=22
  - clang-22  # The compiler headers that clang-tidy reads.
  - ruff
  - mypy
  - shellcheck
