cornu_add_module(saving USES cornu::framework HIDES cornu::base cornu::io)
target_include_directories(cornu_saving SYSTEM PRIVATE ${CORNU_PROTOZERO_INCLUDE_DIR})
