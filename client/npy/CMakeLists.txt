kiln_library(kiln_npy kiln_host fmt::fmt)
