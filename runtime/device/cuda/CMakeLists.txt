if(NOT GNNC_WITH_CUDA)
  add_library(gnncCuda STATIC NoCuda.cpp)
  target_link_libraries(gnncCuda PUBLIC gnncDevice)
  return()
endif()

find_program(GNNC_PTX_COMPILER NAMES clang++-22 clang++ HINTS ${GNNC_LLVM_ROOT}/bin REQUIRED)

# gnnc_ptx(SOURCE OUTPUT SM [FLAGS...]): compiles CUDA C++ to PTX 7.0 in OUTPUT,
# and to a C++ string in OUTPUT.inc. Clang would raise the version to that of a
# toolkit, so it is pointed away from any.
function(gnnc_ptx source output sm)
  add_custom_command(
    OUTPUT ${output} ${output}.inc
    COMMAND ${GNNC_PTX_COMPILER} -x cuda -std=c++20 -O2 -S -Wall -Wextra -Werror -ffreestanding
            ${ARGN}
            --cuda-device-only --cuda-gpu-arch=sm_${sm} --cuda-feature=+ptx70 -nocudainc
            -nocudalib --cuda-path=${CMAKE_CURRENT_BINARY_DIR} -I ${PROJECT_SOURCE_DIR}
            ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${output} -MD -MF ${output}.d
    COMMAND ${CMAKE_COMMAND} -DINPUT=${output} -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/Embed.cmake
    DEPENDS ${source} DEPFILE ${output}.d
    VERBATIM)
endfunction()

# Every card from V100 on can compile this.
gnnc_ptx(Kernels.cu Kernels.ptx 70)
# Jump tables are left to ptxas, and unrolled loops would spill registers.
gnnc_ptx(Commands.cu Commands.ptx 70 -fno-jump-tables -fno-unroll-loops)
gnnc_ptx(Searches.cu Searches.ptx 70 -fno-jump-tables -fno-unroll-loops)
add_library(gnncCuda STATIC Allocator.cpp Blas.cpp ChoiceCache.cpp Context.cpp CudaDevice.cpp
            CudaTuner.cpp Driver.cpp KernelTimes.cpp Nccl.cpp StepTimer.cpp UploadRing.cpp
            Commands.ptx.inc Kernels.ptx.inc Searches.ptx.inc)
target_include_directories(gnncCuda SYSTEM PRIVATE ${GNNC_CUDA_INCLUDE_DIR})
find_package(nlohmann_json 3.11 REQUIRED)
target_link_libraries(gnncCuda PUBLIC gnncDevice PRIVATE nlohmann_json::nlohmann_json)
