cornu_add_tests(parsers cornu::cornu rapidcheck)
