gnnc_library(gnncInfer gnncModel)
