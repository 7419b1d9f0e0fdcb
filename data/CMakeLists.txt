cornu_add_module(data USES cornu::framework HIDES cornu::io)
