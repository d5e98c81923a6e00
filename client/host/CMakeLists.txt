kiln_library(kiln_host Threads::Threads)
