gnnc_library(gnncStream gnncExec)
