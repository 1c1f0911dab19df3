# What builds a wheel. The libraries are those of environment.yml.
name: opweave-toolchain
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cxx-compiler
  - c-compiler
  - binutils
  - cmake
  - ninja
  - ccache
  - libonnx=1.22
  - libprotobuf=7.35
  - libboost-devel
  - yaml-cpp
  - simdjson
  - cli11
  - fmt
  - libzip
  - zlib
  - libdeflate
  - mimalloc
  # For the library that runs fallback nodes. Neither is bundled.
  - libtorch=2.13=cpu*
  - onnxruntime-cpp=*=*cpu*
