cornu_add_module(data USES cornu::framework
                 HIDES cornu::io cornu::libpng cornu::libjpeg cornu::libexif cornu::libutf8proc
                       cornu::libuchardet cornu::libpugixml cornu::libsndfile)
target_include_directories(cornu_data SYSTEM PRIVATE ${CORNU_FAST_FLOAT_INCLUDE_DIR}
                                                     ${CORNU_DATE_INCLUDE_DIR})
# The date library then reads names of months itself, and not through the C++ locale.
target_compile_definitions(cornu_data PRIVATE ONLY_C_LOCALE=1)
