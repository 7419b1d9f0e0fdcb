cornu_add_module(io PRIVATE_API HIDES cornu::base cornu::hdf5 cornu::libzip cornu::libdeflate ZLIB::ZLIB)
