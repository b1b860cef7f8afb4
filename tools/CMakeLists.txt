add_subdirectory(gnnc)
add_subdirectory(gnnc-opt)
