find_package(GTest REQUIRED)
find_package(ZLIB REQUIRED)

add_library(gnncDataFixture STATIC Fixture.cpp)
target_link_libraries(gnncDataFixture PUBLIC gnncStoreWriter)

add_executable(data-tests FormatsTest.cpp StoreTest.cpp TablesTest.cpp)
target_link_libraries(data-tests PRIVATE gnncDataFixture GTest::gtest_main ZLIB::ZLIB)
target_compile_options(data-tests PRIVATE -O0)
add_test(NAME data COMMAND data-tests)

gnnc_fuzzer(csv fuzz/Csv.cpp fuzz/csv gnncDataFixture)
gnnc_fuzzer(matrix-market fuzz/MatrixMarket.cpp fuzz/matrix-market gnncDataFixture)
gnnc_fuzzer(npy fuzz/Npy.cpp fuzz/npy gnncDataFixture)
gnnc_fuzzer(store fuzz/Store.cpp fuzz/store gnncDataFixture)
