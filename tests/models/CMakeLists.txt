cornu_add_tests(models cornu::cornu Eigen3::Eigen test_support)
# Lets allocations.cpp count the blocks that the memory pool asks the system for.
target_link_options(models_tests PRIVATE LINKER:--wrap=posix_memalign)
