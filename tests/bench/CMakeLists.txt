find_package(PkgConfig REQUIRED)
pkg_check_modules(fftw REQUIRED IMPORTED_TARGET fftw3 fftw3f)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cases.tsv)
file(READ cases.tsv cases)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/tests/bench/cases.tsv.h
     CONTENT "inline constexpr char kCases[] = R\"(${cases})\";\n")

file(GLOB sources CONFIGURE_DEPENDS *.cc sharing/*.cc)
add_executable(kiln-bench ${sources})
target_link_libraries(kiln-bench PRIVATE kiln_bench_workload kiln_test_support kiln absl::strings
                                         absl::synchronization PkgConfig::grpc)
kiln_add_folders(workload peers)

# Small cases of every family, against the references. No time is judged.
add_test(NAME bench_test
         COMMAND kiln-bench --systems kiln,fftw,openblas --round-ms 0 --input-mib 1 "c64 60 inverse"
                 "r64 8x6 inplace" "c64 64 conv"
                 "r32 6x16 then rfft axes=1 then power then right=9x4 then add=4"
                 "zgemm 9x7x5 x3 nc" "dtrsm 20x3 right" "sdot 999")
