# What `cmake --install` and the package hold.
include(CMakePackageConfigHelpers)

file(RELATIVE_PATH bin_to_lib /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_LIBDIR})
set_target_properties(kiln_cli PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
install(TARGETS kilnd kilnd-compile kiln_cli)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)
install(DIRECTORY monitoring ${PROJECT_SOURCE_DIR}/examples ${PROJECT_SOURCE_DIR}/client/python
        DESTINATION ${CMAKE_INSTALL_DATADIR}/kiln PATTERN __pycache__ EXCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/client/c/examples/ DESTINATION ${CMAKE_INSTALL_DATADIR}/kiln/examples/c)

# kiln_publish(TARGET NAME DESCRIPTION): a library, as kiln::NAME and as a pkg-config module.
function(kiln_publish target name description)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} INSTALL_RPATH $ORIGIN)
  install(TARGETS ${target} EXPORT kiln INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  file(RELATIVE_PATH to_include /${CMAKE_INSTALL_LIBDIR}/pkgconfig /${CMAKE_INSTALL_INCLUDEDIR})
  get_target_property(library ${target} OUTPUT_NAME)
  if(NOT library)
    set(library ${target})
  endif()
  string(REPLACE _ - module ${library})
  configure_file(cmake/library.pc.in ${module}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${module}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

kiln_publish(kiln kiln "Kiln's C++ client")
target_compile_features(kiln INTERFACE cxx_std_20)
kiln_publish(kiln_c c "Kiln's C API")
kiln_publish(kiln_fftw3 fftw3 "Kiln's drop-in for FFTW")
kiln_publish(kiln_blas_dropin blas "Kiln's drop-in for BLAS")

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/kiln)
install(EXPORT kiln NAMESPACE kiln:: FILE kiln-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(kiln-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/kiln-config-version.cmake DESTINATION ${package_folder})

# These belong outside any prefix, so only the package has them.
install(FILES systemd/kilnd.service DESTINATION /lib/systemd/system COMPONENT system EXCLUDE_FROM_ALL)
install(FILES kilnd.conf DESTINATION /etc/kiln COMPONENT system EXCLUDE_FROM_ALL)

add_custom_target(shipped DEPENDS kilnd kilnd-compile kiln_cli kiln kiln_c kiln_fftw3 kiln_blas_dropin)

set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Kiln project")
set(CPACK_PACKAGE_DESCRIPTION
    "A daemon that runs Fourier transforms and BLAS on OpenCL devices for many\nclients, with its command line, libraries and headers.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION math)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "init-system-helpers, passwd")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "pocl-opencl-icd | opencl-icd")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS python3-venv)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA debian/*)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
