# The standard layers are compiled into the library.
file(GLOB_RECURSE standard_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} std/*.gnn)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${standard_files})
foreach(name ${standard_files})
  file(READ ${name} text)
  string(APPEND GNNC_STANDARD_FILES "      {\"${name}\", R\"gnn(${text})gnn\"},\n")
endforeach()
configure_file(syntax/StandardFiles.cpp.in StandardFiles.cpp @ONLY)

gnnc_library(gnncFrontend gnncDialect gnncAbi)
file(GLOB parts CONFIGURE_DEPENDS syntax/*.cpp terms/*.cpp builtins/*.cpp check/*.cpp format/*.cpp)
target_sources(gnncFrontend PRIVATE ${parts} ${CMAKE_CURRENT_BINARY_DIR}/StandardFiles.cpp)
