cornu_add_tests(metrics cornu::metrics)
target_sources(metrics_tests PRIVATE ../layers/expect.cpp)
