gnnc_library(gnncPredict gnncWeights)
