kiln_test(ring_test kiln_local)
