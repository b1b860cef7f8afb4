find_package(CLI11 2.1 REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(gnnc-runtime ${sources})
target_link_libraries(gnnc-runtime PRIVATE gnncTrain gnncPredict gnncRanks gnncCpu gnncCuda
                      gnncReport CLI11::CLI11)
# Every trainer is a copy of this file.
target_link_options(gnnc-runtime PRIVATE -Wl,--gc-sections $<$<CONFIG:Release>:-s>)
target_compile_options(gnnc-runtime PRIVATE -O1)
