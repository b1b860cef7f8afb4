find_package(FastFloat REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(ZLIB REQUIRED)
# Static, because a trainer may depend on the C and C++ libraries alone.
find_library(GNNC_ZLIB_LIBRARY NAMES libz.a z REQUIRED)
find_path(GNNC_UTF8PROC_INCLUDE_DIR utf8proc.h REQUIRED)
find_library(GNNC_UTF8PROC_LIBRARY NAMES libutf8proc.a utf8proc REQUIRED)

gnnc_library(gnncData gnncSupport gnncAbi)
target_include_directories(gnncData SYSTEM PRIVATE ${ZLIB_INCLUDE_DIRS} ${GNNC_UTF8PROC_INCLUDE_DIR})
target_link_libraries(gnncData PRIVATE FastFloat::fast_float nlohmann_json::nlohmann_json
                                       ${GNNC_ZLIB_LIBRARY} ${GNNC_UTF8PROC_LIBRARY})
