# Stand-ins for libcuda.so.1, cuBLAS and NCCL, in BUILD/cuda-sim. See README.md.

if(NOT GNNC_WITH_CUDA)
  return()
endif()

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/cuda-sim)
include_directories(SYSTEM ${GNNC_CUDA_INCLUDE_DIR})

# Lanes run as SIMD lanes, and a sum is fused only where the PTX says so.
add_compile_options(-O2 -fno-math-errno -ffp-contract=off -fno-strict-aliasing)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_compile_options(-march=x86-64-v3)
endif()

file(GLOB sources CONFIGURE_DEPENDS core/*.cpp ptx/*.cpp isa/*.cpp trace/*.cpp driver/*.cpp)
add_library(gnncSimDriver SHARED ${sources})
set_target_properties(gnncSimDriver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      VISIBILITY_INLINES_HIDDEN ON)
target_link_options(gnncSimDriver PRIVATE LINKER:-Bsymbolic)

add_custom_target(cuda-sim)
foreach(major 12 13)
  add_library(gnncSimBlas${major} SHARED cublas/Cublas.cpp)
  target_compile_definitions(gnncSimBlas${major} PRIVATE GNNC_CUBLAS_MAJOR=${major})
  target_link_libraries(gnncSimBlas${major} PRIVATE gnncSimDriver)
  set_target_properties(gnncSimBlas${major} PROPERTIES OUTPUT_NAME cublas SUFFIX .so.${major})
  add_dependencies(cuda-sim gnncSimBlas${major})
endforeach()

if(EXISTS ${GNNC_CUDA_INCLUDE_DIR}/nccl.h)
  add_library(gnncSimNccl SHARED nccl/Nccl.cpp)
  target_link_libraries(gnncSimNccl PRIVATE gnncSimDriver)
  set_target_properties(gnncSimNccl PROPERTIES OUTPUT_NAME nccl SOVERSION 2)
  add_dependencies(cuda-sim gnncSimNccl)
endif()

find_package(GTest REQUIRED)
gnnc_ptx(tests/Samples.cu Samples.ptx 70)
file(GLOB tests CONFIGURE_DEPENDS tests/*.cpp)
add_executable(cuda-sim-tests ${tests} Samples.ptx.inc)
target_link_libraries(cuda-sim-tests gnncCuda gnncSimDriver gnncSimBlas13 GTest::gtest_main)
target_compile_options(cuda-sim-tests PRIVATE -O0)
add_dependencies(cuda-sim-tests cuda-sim)
gnnc_script_test(cuda-sim ${PROJECT_SOURCE_DIR}/scripts/with-cuda-sim $<TARGET_FILE:cuda-sim-tests>)
