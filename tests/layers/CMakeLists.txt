cornu_add_tests(layers cornu::cornu test_support)
