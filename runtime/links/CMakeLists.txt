gnnc_library(gnncLinks gnncStream gnncBatch)
