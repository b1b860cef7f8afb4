add_subdirectory(abi)
add_subdirectory(support)
add_subdirectory(data)
add_subdirectory(cuda)
