find_package(GTest REQUIRED)
file(GLOB tests CONFIGURE_DEPENDS *Test.cpp)
add_executable(runtime-tests ${tests} Samples.cpp)
target_link_libraries(runtime-tests PRIVATE gnncPlanSteps gnncTrain gnncCpu gnncCuda GTest::gtest_main)
target_compile_options(runtime-tests PRIVATE -O0)

add_executable(exact-buffer-tests ExactBuffers.cpp)
target_link_libraries(exact-buffer-tests PRIVATE gnncModel gnncCpu gnncCuda)
target_compile_options(exact-buffer-tests PRIVATE -O0)

if(GNNC_WITH_CUDA)
  add_executable(device-batch-tests CompareBatches.cpp)
  target_link_libraries(device-batch-tests PRIVATE gnncTrain gnncCuda)
  target_compile_options(device-batch-tests PRIVATE -O0)
  add_dependencies(runtime-tests cuda-sim)
  gnnc_script_test(runtime ${PROJECT_SOURCE_DIR}/scripts/with-cuda-sim
                   $<TARGET_FILE:runtime-tests>)
  set_property(TEST runtime APPEND PROPERTY ENVIRONMENT GNNC_REQUIRE_CUDA=1)
else()
  add_test(NAME runtime COMMAND runtime-tests)
endif()

gnnc_fuzzer(weights FuzzWeights.cpp corpus gnncModel)
