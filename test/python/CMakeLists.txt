if(NOT GNNC_BUILD_COMPILER)
  return()
endif()

# test_pyg*.py and test_dgl*.py run where those libraries are installed.
file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file ${files})
  cmake_path(GET file STEM module)
  set(packages core)
  if(module MATCHES "^test_(pyg|dgl)")
    set(packages ${CMAKE_MATCH_1})
  endif()
  string(REGEX REPLACE "^test_" "python." name ${module})
  gnnc_script_test(${name} ${PROJECT_SOURCE_DIR}/scripts/with-python ${packages}
                   -m unittest -v python.${module})
endforeach()
