gnnc_library(gnncEngine gnncDevice)
