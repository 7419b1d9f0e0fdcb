cornu_add_module(models
  USES cornu::framework cornu::layers cornu::optimizers cornu::metrics cornu::data cornu::saving
       cornu::distribute
  HIDES cornu::base cornu::io)
