gnnc_library(gnncSession gnncBatch gnncWeights)
