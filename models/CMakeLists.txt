cornu_add_module(models
  USES cornu::framework cornu::layers cornu::optimizers cornu::metrics cornu::data
  HIDES cornu::io cornu::saving)
