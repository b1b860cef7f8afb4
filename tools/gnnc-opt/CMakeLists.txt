add_executable(gnnc-opt Main.cpp)
target_link_libraries(gnnc-opt PRIVATE gnncPasses $<LINK_ONLY:gnncSupport>)
