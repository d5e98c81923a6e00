kiln_library(kiln_schedule kiln_runtime absl::flat_hash_map absl::flat_hash_set absl::inlined_vector)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  # Without it, a prefetch for writing becomes one for reading.
  target_compile_options(kiln_schedule PRIVATE -mprfchw)
endif()
