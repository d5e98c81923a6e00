kiln_library(kiln_gemm kiln_emit)
