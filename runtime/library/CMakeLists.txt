find_package(nlohmann_json 3.11 REQUIRED)
gnnc_library(gnncLibrary gnncTrain gnncCpu gnncCuda)
target_link_libraries(gnncLibrary PRIVATE nlohmann_json::nlohmann_json)
set_target_properties(gnncLibrary PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(gnncLibrary PRIVATE -O1)

# `gnnc compile --shared` links a model with one object that holds all it needs but the system's
# shared libraries. That object and the header lie beside the runtime's executable.
get_target_property(folder gnnc-runtime RUNTIME_OUTPUT_DIRECTORY)
get_property(parts DIRECTORY .. PROPERTY SUBDIRECTORIES)
get_property(devices DIRECTORY ../device PROPERTY SUBDIRECTORIES)
foreach(part ${parts} ${devices})
  get_property(targets DIRECTORY ${part} PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target ${targets})
    get_target_property(type ${target} TYPE)
    if(type STREQUAL STATIC_LIBRARY)
      list(APPEND archives $<TARGET_FILE:${target}>)
    endif()
  endforeach()
endforeach()
list(APPEND archives ${GNNC_ZLIB_LIBRARY} ${GNNC_UTF8PROC_LIBRARY})
list(FILTER archives EXCLUDE REGEX "\\.so$")
separate_arguments(flags UNIX_COMMAND "${CMAKE_EXE_LINKER_FLAGS}")
list(FILTER flags INCLUDE REGEX "^-fuse-ld")
add_custom_command(
  OUTPUT ${folder}/gnnc-library.o ${folder}/gnnc-library.h
  COMMAND ${CMAKE_CXX_COMPILER} ${flags} -r -nostdlib -o ${folder}/gnnc-library.o
          -Wl,--undefined=gnnc_model_new,--strip-debug,--start-group ${archives} -lgcc -lc_nonshared
          -Wl,--end-group
  COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/Api.h.in ${folder}/gnnc-library.h
  DEPENDS ${archives} Api.h.in
  VERBATIM)
add_custom_target(gnnc-library ALL DEPENDS ${folder}/gnnc-library.o)
