gnnc_library(gnncInfer gnncModel gnncCpu)
