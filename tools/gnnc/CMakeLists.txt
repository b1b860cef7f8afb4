find_package(CLI11 REQUIRED)

add_executable(gnnc Commands.cpp Main.cpp)
target_link_libraries(gnnc PRIVATE gnncCodegen gnncFrontend CLI11::CLI11)
target_compile_definitions(gnnc PRIVATE GNNC_VERSION="${PROJECT_VERSION}")
add_dependencies(gnnc gnnc-runtime gnnc-import)
