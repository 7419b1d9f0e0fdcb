cornu_add_module(layers USES cornu::framework)
