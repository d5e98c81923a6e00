kiln_library(kiln_fft kiln_emit absl::strings)
