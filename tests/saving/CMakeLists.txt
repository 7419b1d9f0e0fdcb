cornu_add_tests(saving cornu::cornu cornu::saving cornu::io)
target_include_directories(saving_tests SYSTEM PRIVATE ${CORNU_PROTOZERO_INCLUDE_DIR})
target_sources(saving_tests PRIVATE ../layers/expect.cpp)
