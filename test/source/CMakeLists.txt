gnnc_python_tests()
