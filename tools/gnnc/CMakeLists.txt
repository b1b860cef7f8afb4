find_package(CLI11 REQUIRED)

add_executable(gnnc Commands.cpp Completion.cpp Main.cpp)
target_link_libraries(gnnc PRIVATE gnncCodegen gnncFrontend $<LINK_ONLY:gnncSupport> CLI11::CLI11)
add_dependencies(gnnc gnnc-runtime gnnc-library gnnc-layer gnnc-import)
