kiln_library(kiln_bench_workload SHARED kiln_cases fmt::fmt PkgConfig::fftw)
