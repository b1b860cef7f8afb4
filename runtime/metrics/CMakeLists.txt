gnnc_library(gnncMetrics gnncExec)
