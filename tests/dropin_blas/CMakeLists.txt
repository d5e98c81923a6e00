find_package(PkgConfig REQUIRED)
pkg_check_modules(openblas REQUIRED IMPORTED_TARGET openblas)

# Ordinary BLAS programs, which know nothing of Kiln.
add_executable(blas_probe probe/probe.cc)
target_link_libraries(blas_probe PRIVATE PkgConfig::openblas)
add_executable(blas_probe_linked probe/probe.cc)
target_include_directories(blas_probe_linked SYSTEM PRIVATE ${openblas_INCLUDE_DIRS})
target_link_libraries(blas_probe_linked PRIVATE kiln_blas_dropin)

kiln_test(dropin_blas_test kiln_test_support)
add_dependencies(dropin_blas_test kiln_blas_dropin blas_probe blas_probe_linked)
target_compile_definitions(dropin_blas_test PRIVATE NETLIB_FOLDER="/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/blas")
