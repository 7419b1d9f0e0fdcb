cornu_add_module(io PRIVATE_API HIDES cornu::hdf5 cornu::libzip ZLIB::ZLIB)
