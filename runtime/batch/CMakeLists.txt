gnnc_library(gnncBatch gnncExec)
