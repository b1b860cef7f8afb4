gnnc_library(gnncDevice gnncSupport gnncAbi)
