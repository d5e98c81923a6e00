kiln_library(kiln_emit kiln_core)
