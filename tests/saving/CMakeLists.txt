cornu_add_tests(saving cornu::cornu cornu::saving cornu::io test_support)
target_include_directories(saving_tests SYSTEM PRIVATE ${CORNU_PROTOZERO_INCLUDE_DIR})
