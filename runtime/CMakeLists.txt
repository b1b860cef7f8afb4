add_subdirectory(abi)
add_subdirectory(support)
add_subdirectory(data)
