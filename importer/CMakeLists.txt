find_package(CLI11 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(yaml-cpp REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp)
list(FILTER sources EXCLUDE REGEX /importer/store/)
add_subdirectory(store)
add_executable(gnnc-import ${sources})
target_link_libraries(gnnc-import PRIVATE gnncStoreWriter CLI11::CLI11 nlohmann_json::nlohmann_json
                                          yaml-cpp)
find_package(EXPAT REQUIRED)
# Debian's CMake files for libzip ask for its tools too.
find_path(GNNC_ZIP_INCLUDE_DIR zip.h REQUIRED)
find_library(GNNC_ZIP_LIBRARY zip REQUIRED)
target_include_directories(gnnc-import SYSTEM PRIVATE ${GNNC_ZIP_INCLUDE_DIR})
target_link_libraries(gnnc-import PRIVATE EXPAT::EXPAT ${GNNC_ZIP_LIBRARY})
find_path(GNNC_METIS_INCLUDE_DIR metis.h REQUIRED)
find_library(GNNC_METIS_LIBRARY metis REQUIRED)
target_include_directories(gnnc-import SYSTEM PRIVATE ${GNNC_METIS_INCLUDE_DIR})
target_link_libraries(gnnc-import PRIVATE ${GNNC_METIS_LIBRARY})
# Most hot loops are the runtime's, so this code is built for a short build.
target_compile_options(gnnc-import PRIVATE $<$<CONFIG:Release>:-O1>)
set_property(SOURCE positions/Eigenpairs.cpp positions/RandomWalks.cpp APPEND PROPERTY
             COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)

set(pyarrow ${PROJECT_BINARY_DIR}/arrow/pyarrow)
if(SKBUILD)
  # pip installs it for the build, as pyproject.toml asks.
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import pyarrow; print(pyarrow.__path__[0])"
                  OUTPUT_VARIABLE pyarrow OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
set(GNNC_ARROW_ROOT "${pyarrow}" CACHE PATH
    "A pyarrow package, or a prefix that has Arrow and Parquet for C++")
file(GLOB arrow ${GNNC_ARROW_ROOT}/libarrow.so.* ${GNNC_ARROW_ROOT}/lib/libarrow.so)
file(GLOB parquet ${GNNC_ARROW_ROOT}/libparquet.so.* ${GNNC_ARROW_ROOT}/lib/libparquet.so)
if(arrow AND parquet)
  # The real path is the same from every build folder, which the compiler cache needs.
  file(REAL_PATH ${GNNC_ARROW_ROOT}/include headers)
  set_property(SOURCE layouts/Parquet.cpp APPEND PROPERTY COMPILE_OPTIONS
               -DGNNC_WITH_ARROW -isystem${headers})
  target_link_libraries(gnnc-import PRIVATE ${parquet} ${arrow})
else()
  message(STATUS "No Arrow in ${GNNC_ARROW_ROOT}: gnnc import will not read Parquet")
endif()

# conda-forge does not have Serd.
find_path(GNNC_SERD_INCLUDE_DIR serd/serd.h PATH_SUFFIXES serd-0)
find_library(GNNC_SERD_LIBRARY serd-0)
if(GNNC_SERD_INCLUDE_DIR AND GNNC_SERD_LIBRARY)
  set_property(SOURCE files/NTriples.cpp APPEND PROPERTY COMPILE_OPTIONS
               -DGNNC_WITH_SERD -isystem${GNNC_SERD_INCLUDE_DIR})
  target_link_libraries(gnnc-import PRIVATE ${GNNC_SERD_LIBRARY})
else()
  message(STATUS "No Serd: gnnc import will not read N-Triples")
endif()
