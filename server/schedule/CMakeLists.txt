kiln_library(kiln_schedule kiln_runtime absl::flat_hash_map absl::flat_hash_set absl::inlined_vector)
