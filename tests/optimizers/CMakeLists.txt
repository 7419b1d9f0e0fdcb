cornu_add_tests(optimizers cornu::optimizers cornu::saving test_support)
