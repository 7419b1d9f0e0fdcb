cornu_add_tests(scopes cornu::layers test_support)
