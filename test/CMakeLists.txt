# Debian's NumPy belongs to the system's interpreter, so that one comes first.
find_program(GNNC_PYTHON python3 HINTS /usr/bin REQUIRED)

# gnnc_script_test(NAME COMMAND...): a test that runs this build's compiler.
# It skips by exiting with 77.
function(gnnc_script_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set(environment GNNC_BUILD_DIR=${PROJECT_BINARY_DIR} GNNC_LLVM_ROOT=${GNNC_LLVM_ROOT}
                  PYTHONPATH=${PROJECT_SOURCE_DIR}/test)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77)
endfunction()

# gnnc_python_tests(): one test for each test_*.py of the current folder.
function(gnnc_python_tests)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME suite)
  file(GLOB files CONFIGURE_DEPENDS test_*.py)
  foreach(file ${files})
    cmake_path(GET file STEM module)
    string(REGEX REPLACE "^test_" "${suite}." name ${module})
    gnnc_script_test(${name} ${GNNC_PYTHON} -m unittest -v ${suite}.${module})
  endforeach()
endfunction()

if(GNNC_BUILD_COMPILER)
  foreach(suite frontend dialect passes codegen)
    gnnc_script_test(lit.${suite} ${LLVM_TOOLS_BINARY_DIR}/lit -sv --no-progress-bar
                     ${CMAKE_CURRENT_SOURCE_DIR}/${suite})
  endforeach()
endif()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
