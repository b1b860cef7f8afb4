if(NOT GNNC_BUILD_COMPILER)
  return()
endif()
find_package(GTest REQUIRED)

add_custom_command(
  OUTPUT layer
  COMMAND gnnc compile ${CMAKE_CURRENT_SOURCE_DIR}/layer.gnn --forward-backward -o layer
  DEPENDS gnnc gnnc-runtime layer.gnn
  VERBATIM)
add_custom_target(engine-layer ALL DEPENDS layer)

# The library that has Dataset is not among these, nor among what they link.
add_executable(engine-tests LayerTest.cpp)
target_link_libraries(engine-tests PRIVATE gnncEngine gnncCpu gnncCuda GTest::gtest_main)
target_compile_options(engine-tests PRIVATE -O0)
target_compile_definitions(engine-tests PRIVATE GNNC_LAYER="${CMAKE_CURRENT_BINARY_DIR}/layer")

if(GNNC_WITH_CUDA)
  target_compile_definitions(engine-tests PRIVATE GNNC_WITH_CUDA)
  target_include_directories(engine-tests SYSTEM PRIVATE ${GNNC_CUDA_INCLUDE_DIR})
  gnnc_script_test(engine ${PROJECT_SOURCE_DIR}/scripts/with-cuda-sim $<TARGET_FILE:engine-tests>)
else()
  add_test(NAME engine COMMAND engine-tests)
endif()
