gnnc_library(gnncPlanSteps gnncAbi)
