cornu_add_tests(base cornu::base)
