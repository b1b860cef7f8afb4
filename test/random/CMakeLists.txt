# Run as a script: a package named `random` would hide the standard library's.
if(GNNC_BUILD_COMPILER)
  gnnc_script_test(random ${GNNC_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/test_samples.py -v)
endif()
