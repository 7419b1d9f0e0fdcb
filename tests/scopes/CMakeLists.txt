cornu_add_tests(scopes cornu::layers)
target_sources(scopes_tests PRIVATE ../layers/expect.cpp)
