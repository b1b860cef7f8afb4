gnnc_library(gnncData gnncSupport gnncAbi)
