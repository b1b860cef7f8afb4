find_package(CLI11 2.1 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(gnnc-runtime ${sources})
target_link_libraries(gnnc-runtime PRIVATE gnncTrain gnncRanks gnncCpu gnncCuda
                      nlohmann_json::nlohmann_json CLI11::CLI11)
# Every trainer is a copy of this file.
target_link_options(gnnc-runtime PRIVATE -Wl,--gc-sections $<$<CONFIG:Release>:-s>)
target_compile_options(gnnc-runtime PRIVATE -O1)
