find_package(nlohmann_json 3.11 REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(gnnc-layer SHARED ${sources})
target_link_libraries(gnnc-layer PRIVATE gnncEngine gnncCpu gnncCuda nlohmann_json::nlohmann_json)
# It lies beside the compiler. The program that loads it may have another C++ library, so it has
# its own, and exports only its C functions.
set_target_properties(gnnc-layer PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
target_link_options(gnnc-layer PRIVATE -static-libstdc++ -Wl,--no-undefined,--gc-sections
                    -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
