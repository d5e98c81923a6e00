kiln_test(cases_test kiln_cases)
