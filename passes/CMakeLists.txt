file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(gnncPasses STATIC ${sources})
target_link_libraries(gnncPasses PUBLIC gnncDialect)
