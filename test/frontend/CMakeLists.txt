if(GNNC_BUILD_COMPILER)
  gnnc_python_tests()
  gnnc_fuzzer(frontend FuzzFrontend.cpp corpus gnncFrontend)
endif()
