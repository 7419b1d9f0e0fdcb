cornu_add_tests(data cornu::data ZLIB::ZLIB test_support)
