add_subdirectory(kernels)
add_subdirectory(blas)

cornu_add_framework_part(cpu_backend backend.cpp ops.cpp bind/*.cpp passes/*.cpp)
target_include_directories(cornu_cpu_backend PRIVATE ..)
target_link_libraries(cornu_cpu_backend PRIVATE cornu::kernels)
