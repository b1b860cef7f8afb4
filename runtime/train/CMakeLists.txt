find_package(nlohmann_json 3.11 REQUIRED)
gnnc_library(gnncTrain gnncRanking)
target_link_libraries(gnncTrain PRIVATE nlohmann_json::nlohmann_json)
