gnnc_library(gnncFeed gnncEngine gnncData)
