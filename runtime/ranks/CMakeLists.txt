gnnc_library(gnncRanks gnncDevice)

# The shim is a shared object inside the runtime, so a trainer needs MPI only with several ranks.
find_package(MPI COMPONENTS C QUIET)
if(MPI_C_FOUND)
  add_library(gnnc-mpi-shim MODULE MpiShim.c)
  target_link_libraries(gnnc-mpi-shim PRIVATE MPI::MPI_C)
  add_custom_command(
    OUTPUT MpiShim.inc
    COMMAND ${CMAKE_COMMAND} -DINPUT=$<TARGET_FILE:gnnc-mpi-shim> -DOUTPUT=MpiShim.inc
            -P ${CMAKE_CURRENT_SOURCE_DIR}/EmbedBytes.cmake
    DEPENDS gnnc-mpi-shim EmbedBytes.cmake
    VERBATIM)
  target_sources(gnncRanks PRIVATE MpiShim.inc)
  target_compile_definitions(gnncRanks PRIVATE GNNC_WITH_MPI)
endif()
