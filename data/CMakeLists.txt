cornu_add_module(data USES cornu::framework
                 HIDES cornu::io cornu::libpng cornu::libjpeg cornu::libexif cornu::libutf8proc)
target_include_directories(cornu_data SYSTEM PRIVATE ${CORNU_FAST_FLOAT_INCLUDE_DIR})
