cornu_add_module(features USES cornu::models)
