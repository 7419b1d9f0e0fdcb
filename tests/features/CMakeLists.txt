cornu_add_tests(features cornu::cornu)
