# The .deb and the tarball, which `cpack` makes from what GnncInstall.cmake installs.

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME gnnc-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The gnnc maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Compiler for graph neural networks")
set(CPACK_PACKAGE_DESCRIPTION "gnnc turns a model into one executable that trains it on the CPU or\n\
with CUDA. It needs no other compiler and no CUDA toolkit.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
if(GNNC_BUNDLE_LIBRARIES)
  # Debian 12's, which the packages are built on.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.36), libgcc-s1, libstdc++6 (>= 12)")
else()
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()

include(CPack)
