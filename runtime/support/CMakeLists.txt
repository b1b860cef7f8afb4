find_package(fmt REQUIRED)
# Header-only, because a trainer may depend on the C and C++ libraries alone.
gnnc_library(gnncSupport fmt::fmt-header-only)
