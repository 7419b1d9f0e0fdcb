cornu_add_tests(ops cornu::framework cornu::kernels rapidcheck)
