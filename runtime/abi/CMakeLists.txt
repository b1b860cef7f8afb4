find_package(nlohmann_json 3.11 REQUIRED)
gnnc_library(gnncAbi)
target_link_libraries(gnncAbi PRIVATE nlohmann_json::nlohmann_json)
