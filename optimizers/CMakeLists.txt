cornu_add_module(optimizers USES cornu::framework)
