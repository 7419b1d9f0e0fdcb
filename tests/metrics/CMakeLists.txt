cornu_add_tests(metrics cornu::metrics test_support)
