find_package(Threads REQUIRED)
find_library(GNNC_LLD_ELF lldELF REQUIRED HINTS ${LLVM_LIBRARY_DIR})
find_library(GNNC_LLD_COMMON lldCommon REQUIRED HINTS ${LLVM_LIBRARY_DIR})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX /plan/steps/)
add_subdirectory(plan/steps)
add_library(gnncCodegen STATIC ${sources})
target_link_libraries(gnncCodegen
  PUBLIC gnncPasses gnncPlanSteps
  PRIVATE ${GNNC_LLD_ELF} ${GNNC_LLD_COMMON} LLVM z zstd Threads::Threads)
target_link_libraries(gnncCodegen INTERFACE $<LINK_ONLY:gnncSupport>)
