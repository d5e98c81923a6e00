kiln_test(cache_test kiln_cache)
