cornu_add_tests(saving cornu::cornu cornu::saving cornu::io)
