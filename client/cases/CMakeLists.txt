kiln_library(kiln_cases absl::strings)
