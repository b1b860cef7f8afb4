gnnc_library(gnncExec gnncGraph)
