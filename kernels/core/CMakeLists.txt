kiln_library(kiln_core absl::status absl::statusor fmt::fmt)
