kiln_test(core_test kiln_core)
