find_package(PkgConfig REQUIRED)
pkg_check_modules(FFTW REQUIRED IMPORTED_TARGET fftw3 fftw3f)

# It links FFTW, and loads the drop-in beside it.
kiln_test(fftw_test kiln kiln_test_support PkgConfig::FFTW ${CMAKE_DL_LIBS})
add_dependencies(fftw_test kiln_fftw3)
