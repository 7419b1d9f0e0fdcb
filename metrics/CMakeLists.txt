cornu_add_module(metrics USES cornu::framework)
