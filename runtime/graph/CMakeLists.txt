gnnc_library(gnncGraph gnncData gnncDevice)
