# What `cmake --install` writes. gnnc looks for its other programs beside its real path, so they
# share a private folder, and bin/gnnc is a relative link into it.

option(GNNC_BUNDLE_LIBRARIES "Install copies of the shared libraries that gnnc uses" ON)

if(SKBUILD)
  # A wheel holds no links. The Python package runs the compiler from here.
  set(home gnnc/native)
else()
  set(home lib/gnnc)
endif()

if(GNNC_BUNDLE_LIBRARIES)
  # Unlike a RUNPATH, an RPATH also serves the libraries' own dependencies, and a
  # user's LD_LIBRARY_PATH cannot put another LLVM or Arrow before it.
  set_target_properties(gnnc gnnc-import PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
  target_link_options(gnnc PRIVATE -Wl,--disable-new-dtags)
  target_link_options(gnnc-import PRIVATE -Wl,--disable-new-dtags)
  install(CODE "
    set(CMAKE_OBJDUMP [[${CMAKE_OBJDUMP}]])
    include([[${CMAKE_CURRENT_LIST_DIR}/GnncBundle.cmake]])
    gnnc_bundle(\"\${CMAKE_INSTALL_PREFIX}/${home}\"
                [[$<TARGET_FILE:gnnc>]] [[$<TARGET_FILE:gnnc-import>]])")
else()
  set_target_properties(gnnc gnnc-import PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()

install(TARGETS gnnc gnnc-import DESTINATION ${home}/bin)
# The runtime, and whatever else is built beside it for the compiler to copy into its results.
install(DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/ DESTINATION ${home}/bin USE_SOURCE_PERMISSIONS
        REGEX "/(gnnc|gnnc-import|gnnc-opt|fuzz-[^/]*|[^/]*-tests)$" EXCLUDE)

if(NOT SKBUILD)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/link)
  file(CREATE_LINK ../${home}/bin/gnnc ${PROJECT_BINARY_DIR}/link/gnnc SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/link/gnnc DESTINATION bin)
  install(FILES LICENSE DESTINATION share/doc/gnnc RENAME copyright)
  install(FILES runtime/abi/gnnc_policy.h DESTINATION include)
  install(FILES CHANGELOG.md DESTINATION share/doc/gnnc)
  # The standard layers are inside the compiler. These copies are for reading.
  install(DIRECTORY docs examples DESTINATION share/doc/gnnc USE_SOURCE_PERMISSIONS
          PATTERN __pycache__ EXCLUDE)
  install(DIRECTORY frontend/std DESTINATION share/doc/gnnc/frontend)
endif()
