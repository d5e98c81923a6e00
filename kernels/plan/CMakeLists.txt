kiln_library(kiln_plan kiln_fft kiln_blas kiln_gemm kiln_emit)
