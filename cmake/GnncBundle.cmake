# Runs during `cmake --install`, to copy shared libraries and their licences.

cmake_policy(VERSION 3.22)

# gnnc_copy_licence(PACKAGE FOLDER): the licence of a Debian package, if it is installed.
function(gnnc_copy_licence package folder)
  if(EXISTS /usr/share/doc/${package}/copyright)
    file(REAL_PATH /usr/share/doc/${package}/copyright licence)
    file(INSTALL "${licence}" DESTINATION "${folder}/${package}")
  endif()
endfunction()

# gnnc_copy_library_licence(LIBRARY FOLDER): from the Debian package or the wheel that holds it.
function(gnnc_copy_library_licence library folder)
  cmake_path(GET library FILENAME name)
  cmake_path(GET library PARENT_PATH parent)
  file(GLOB notices "${parent}-*.dist-info/*.txt" "${parent}-*.dist-info/licenses/*")
  list(FILTER notices INCLUDE REGEX "/(LICENSE|NOTICE)[^/]*$")
  if(notices)
    cmake_path(GET parent FILENAME wheel)
    file(INSTALL ${notices} DESTINATION "${folder}/${wheel}")
    return()
  endif()
  execute_process(COMMAND dpkg-query --search "*/${name}" OUTPUT_VARIABLE owner ERROR_QUIET)
  if(owner MATCHES "^[^:, ]+")
    gnnc_copy_licence(${CMAKE_MATCH_0} "${folder}")
  endif()
endfunction()

# gnnc_bundle(FOLDER PROGRAM...): fills FOLDER/lib with all that the programs load, apart from the
# C and C++ libraries, and FOLDER/licences.
function(gnnc_bundle folder)
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${ARGN} RESOLVED_DEPENDENCIES_VAR libraries
       CONFLICTING_DEPENDENCIES_PREFIX repeated
       PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")
  # Links give one library several paths, such as /lib and /usr/lib.
  foreach(name ${repeated_FILENAMES})
    list(GET repeated_${name} 0 first)
    list(APPEND libraries "${first}")
  endforeach()
  foreach(library ${libraries})
    cmake_path(GET library FILENAME name)
    file(REAL_PATH "${library}" real)
    file(INSTALL "${real}" DESTINATION "${folder}/lib" TYPE FILE RENAME ${name})
    gnnc_copy_library_licence("${real}" "${folder}/licences")
  endforeach()
  # These are compiled into the programs.
  foreach(package libcli11-dev libeigen3-dev libfast-float-dev libfmt-dev liblld-22-dev
                  libutf8proc-dev libutfcpp-dev libxxhash-dev nlohmann-json3-dev)
    gnnc_copy_licence(${package} "${folder}/licences")
  endforeach()
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} PARENT_SCOPE)
endfunction()
