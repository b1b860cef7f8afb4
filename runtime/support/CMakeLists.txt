find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
# Header-only, because a trainer may depend on the C and C++ libraries alone.
gnnc_library(gnncSupport fmt::fmt-header-only Threads::Threads ${CMAKE_DL_LIBS})
configure_file(Version.h.in Version.h @ONLY)
