gnnc_library(gnncSample gnncLinks)
