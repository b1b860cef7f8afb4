gnnc_library(gnncPredict gnncRanking)
