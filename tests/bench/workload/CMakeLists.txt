kiln_library(kiln_bench_workload kiln_cases fmt::fmt PkgConfig::fftw)
