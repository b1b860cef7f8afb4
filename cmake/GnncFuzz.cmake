# libFuzzer targets. With GNNC_BUILD_FUZZERS, the whole build runs under ASan and UBSan.

option(GNNC_BUILD_FUZZERS "Build the libFuzzer targets, and everything under sanitizers" OFF)

if(GNNC_BUILD_FUZZERS)
  add_compile_options(-g -fsanitize=address,undefined,float-cast-overflow,fuzzer-no-link
                      -fno-sanitize-recover=all)
  add_compile_definitions(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION _GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

# gnnc_fuzzer(NAME SOURCE CORPUS [libraries...]): the program fuzz-NAME, from a SOURCE that defines
# LLVMFuzzerTestOneInput, and the test fuzz.NAME, which runs it once on each file in the folder
# CORPUS. In an ordinary build, that is all that the program can do.
function(gnnc_fuzzer name source corpus)
  add_executable(fuzz-${name} ${source})
  target_link_libraries(fuzz-${name} PRIVATE ${ARGN})
  if(GNNC_BUILD_FUZZERS)
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(fuzz-${name} PRIVATE gnncFuzzReplay)
  endif()
  cmake_path(ABSOLUTE_PATH corpus)
  file(GLOB inputs CONFIGURE_DEPENDS ${corpus}/*)
  add_test(NAME fuzz.${name} COMMAND fuzz-${name} ${inputs})
endfunction()
