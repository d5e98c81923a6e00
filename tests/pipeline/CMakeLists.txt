kiln_test(pipeline_test kiln_test_support kiln)
