kiln_library(kiln_npy fmt::fmt)
