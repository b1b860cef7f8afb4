if(GNNC_BUILD_COMPILER)
  gnnc_python_tests()
endif()
