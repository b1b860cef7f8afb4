find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
# Header-only, because a trainer may depend on the C and C++ libraries alone.
gnnc_library(gnncSupport fmt::fmt-header-only Threads::Threads ${CMAKE_DL_LIBS})
find_path(GNNC_UTFCPP_INCLUDE_DIR utf8.h PATH_SUFFIXES utf8cpp REQUIRED)
target_include_directories(gnncSupport SYSTEM PRIVATE ${GNNC_UTFCPP_INCLUDE_DIR})
find_path(GNNC_EIGEN_INCLUDE_DIR eigen3/Eigen/Core REQUIRED)
target_include_directories(gnncSupport SYSTEM PUBLIC ${GNNC_EIGEN_INCLUDE_DIR})
configure_file(Version.h.in Version.h @ONLY)
