kiln_test(gemm_test kiln_test_support kiln kiln_cases kiln_plan)
