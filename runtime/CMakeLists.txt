# These objects also go into shared libraries. Clang's code for executables already can.
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__PIE__ "" GNNC_PIE_BY_DEFAULT)
if(NOT (CMAKE_CXX_COMPILER_ID STREQUAL Clang AND GNNC_PIE_BY_DEFAULT))
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
endif()

foreach(layer abi support data device engine feed model infer train ranks cli library layer)
  add_subdirectory(${layer})
endforeach()
