kiln_test(auth_test kiln_auth)
