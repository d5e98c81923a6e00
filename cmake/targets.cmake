# One target for each folder, made of the sources that the folder holds.

# Adds the named folders. One without a CMakeLists.txt stands for the folders inside it.
function(kiln_add_folders)
  foreach(folder ${ARGN})
    file(GLOB lists CONFIGURE_DEPENDS ${folder}/CMakeLists.txt)
    if(NOT lists)
      file(GLOB lists CONFIGURE_DEPENDS ${folder}/*/CMakeLists.txt)
    endif()
    foreach(list ${lists})
      get_filename_component(directory ${list} DIRECTORY)
      add_subdirectory(${directory})
    endforeach()
  endforeach()
endfunction()

# kiln_library(NAME [SHARED] DEPENDENCY...): a library of the folder's .cc files, main.cc aside.
# Each x_y.cl becomes the string kiln::cl_text::x_y, in the header "path/to/x_y.cl.h".
function(kiln_library name)
  cmake_parse_arguments(library SHARED "" "" ${ARGN})
  set(linkage STATIC)
  if(library_SHARED)
    set(linkage SHARED)
  endif()
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "main\\.cc$")
  file(GLOB kernels CONFIGURE_DEPENDS *.cl)
  foreach(kernel ${kernels})
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${kernel})
    set(header ${PROJECT_BINARY_DIR}/generated/${path}.h)
    add_custom_command(
      OUTPUT ${header}
      COMMAND ${CMAKE_COMMAND} -DKERNEL=${kernel} -DHEADER=${header} -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
      DEPENDS ${kernel} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
    list(APPEND sources ${header})
  endforeach()
  add_library(${name} ${linkage} ${sources})
  target_link_libraries(${name} PUBLIC ${library_UNPARSED_ARGUMENTS})
endfunction()

# kiln_test(NAME DEPENDENCY...): a GoogleTest program of the folder's .cc files.
function(kiln_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE ${ARGN} kiln_test_main)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
endfunction()
