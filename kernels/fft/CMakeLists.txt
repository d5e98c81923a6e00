kiln_library(kiln_fft kiln_emit absl::strings absl::inlined_vector)
