cornu_add_tests(keras_coverage cornu::cornu)
