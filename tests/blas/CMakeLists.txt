find_package(PkgConfig REQUIRED)
pkg_check_modules(openblas REQUIRED IMPORTED_TARGET openblas)
kiln_test(blas_test kiln_test_support PkgConfig::openblas)
