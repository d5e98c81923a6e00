# tests/fuzz/run builds these with libFuzzer. In any other build they take seeded random inputs.
function(kiln_fuzzer name short_runs)
  add_executable(fuzz_${name} ${name}.cc)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  if(KILN_SANITIZE MATCHES fuzzer)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(fuzz_${name} PRIVATE random_inputs.cc)
  endif()
  add_test(NAME fuzz_${name} COMMAND fuzz_${name} -runs=${short_runs})
endfunction()

if(KILN_SANITIZE MATCHES fuzzer)
  # Their comparisons are of costs and indices that no byte of an input is equal to.
  foreach(generator kiln_fft kiln_emit)
    target_compile_options(${generator} PRIVATE -fno-sanitize-coverage=trace-cmp)
  endforeach()
endif()

kiln_fuzzer(job 10000 kiln_plan kiln_proto)
kiln_fuzzer(ring 20000 kiln_local)
kiln_fuzzer(npy 100000 kiln_npy)
