# What building gnnc needs, for a machine without root or Debian. See docs/install.md.
name: gnnc
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clangxx 22.1.*
  - lld 22.1.*
  - llvmdev 22.1.*
  - mlir 22.1.*
  - cmake
  - ninja
  - cli11
  - eigen
  - expat
  - fast_float
  - fmt
  - libutf8proc
  - libzip
  - metis
  - nlohmann_json
  - utfcpp
  - xxhash
  - yaml-cpp
  - zlib
  - zstd
  - libarrow
  - libparquet
  - openmpi
  # Headers alone: a trainer opens NVIDIA's libraries when it uses them.
  - cuda-version >=13
  - cuda-cudart-dev
  - cuda-crt
  - cuda-cccl
  - cuda-nvtx-dev
  - libcublas-dev
  - nccl
