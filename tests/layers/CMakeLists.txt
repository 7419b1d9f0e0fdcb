cornu_add_tests(layers cornu::cornu)
