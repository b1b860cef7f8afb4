find_package(nlohmann_json 3.11 REQUIRED)
gnnc_library(gnncTrain gnncInfer)
target_link_libraries(gnncTrain PRIVATE nlohmann_json::nlohmann_json)
# Nothing here is hot, and its JSON code is slow to optimise.
target_compile_options(gnncTrain PRIVATE -O1)
