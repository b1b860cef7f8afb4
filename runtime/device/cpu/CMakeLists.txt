find_package(Threads REQUIRED)
gnnc_library(gnncCpu gnncDevice Threads::Threads ${CMAKE_DL_LIBS})
# Square roots vectorise only without errno. With no contraction, every vector width gives the
# same bits.
target_compile_options(gnncCpu PRIVATE -fno-math-errno -ffp-contract=off)
