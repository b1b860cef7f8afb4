find_package(GTest REQUIRED)
file(GLOB tests CONFIGURE_DEPENDS *Test.cpp)
add_executable(runtime-tests ${tests} Samples.cpp)
target_link_libraries(runtime-tests PRIVATE gnncTrain gnncCpu gnncCuda GTest::gtest_main)
target_compile_options(runtime-tests PRIVATE -O0)

if(GNNC_WITH_CUDA)
  add_dependencies(runtime-tests cuda-sim)
  gnnc_script_test(runtime ${PROJECT_SOURCE_DIR}/scripts/with-cuda-sim
                   $<TARGET_FILE:runtime-tests>)
  set_property(TEST runtime APPEND PROPERTY ENVIRONMENT GNNC_REQUIRE_CUDA=1)
else()
  add_test(NAME runtime COMMAND runtime-tests)
endif()

gnnc_fuzzer(weights FuzzWeights.cpp corpus gnncWeights)
