kiln_test(runtime_test kiln_test_support kiln)
