cornu_add_tests(framework cornu::layers op_checks test_support rapidcheck)
