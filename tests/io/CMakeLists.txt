cornu_add_tests(io cornu::io cornu::hdf5 cornu::libzip ZLIB::ZLIB)
