cornu_add_module(layers USES cornu::framework HIDES cornu::libfarmhash)

if(CORNU_FARMHASH_LIBRARY AND CORNU_FARMHASH_INCLUDE_DIR AND CORNU_SIPHASH_INCLUDE_DIR)
  target_include_directories(cornu_layers SYSTEM PRIVATE ${CORNU_FARMHASH_INCLUDE_DIR}
                                                         ${CORNU_SIPHASH_INCLUDE_DIR})
else()
  message(WARNING "Without libfarmhash-dev and libhighwayhash-dev, layers that hash are refused.")
  target_compile_definitions(cornu_layers PRIVATE CORNU_LACKS_HASHES)
endif()
