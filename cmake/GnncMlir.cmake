# Finds LLVM, MLIR and LLD 22, and defines the target gnncMlir for code that uses them.

set(GNNC_LLVM_ROOT /usr/lib/llvm-22 CACHE PATH "Where LLVM, MLIR and LLD 22 are installed")
find_package(LLVM 22.1 REQUIRED CONFIG HINTS ${GNNC_LLVM_ROOT}/lib/cmake/llvm)
find_package(MLIR REQUIRED CONFIG HINTS ${GNNC_LLVM_ROOT}/lib/cmake/mlir)

# Only the shared libraries: mixing in the static ones duplicates TypeIDs.
add_library(gnncMlir INTERFACE)
target_include_directories(gnncMlir SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
target_link_libraries(gnncMlir INTERFACE MLIR LLVM)
# The compiler's time goes to LLVM, so its own code is built for a short build.
target_compile_options(gnncMlir INTERFACE $<$<CONFIG:Release>:-O1>)
# A function or a reducer that lacks a case must stop any build.
if(NOT GNNC_WERROR)
  target_compile_options(gnncMlir INTERFACE -Werror=switch)
endif()

# gnnc_tablegen(TARGET FILE.td OUTPUT GENERATOR [OUTPUT GENERATOR]...)
function(gnnc_tablegen target source)
  file(GLOB descriptions CONFIGURE_DEPENDS *.td)
  set(rest ${ARGN})
  while(rest)
    list(POP_FRONT rest output generator)
    add_custom_command(
      OUTPUT ${output}
      COMMAND ${LLVM_TOOLS_BINARY_DIR}/mlir-tblgen ${generator} --write-if-changed
              -I ${PROJECT_SOURCE_DIR} -I ${LLVM_INCLUDE_DIR}
              ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${output}
      DEPENDS ${descriptions})
    list(APPEND outputs ${output})
  endwhile()
  add_custom_target(${target} DEPENDS ${outputs})
endfunction()
