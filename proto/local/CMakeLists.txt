kiln_library(kiln_local Threads::Threads)
