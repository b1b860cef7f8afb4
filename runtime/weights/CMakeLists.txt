find_package(nlohmann_json 3.11 REQUIRED)
gnnc_library(gnncWeights gnncExec)
target_link_libraries(gnncWeights PRIVATE nlohmann_json::nlohmann_json)
