find_package(PkgConfig REQUIRED)
pkg_check_modules(fftw_all REQUIRED IMPORTED_TARGET fftw3 fftw3f fftw3l)
kiln_test(fft_test kiln_test_support kiln_cases kiln_fft PkgConfig::fftw_all)
