cornu_add_module(optimizers USES cornu::framework HIDES cornu::libpcre2)
