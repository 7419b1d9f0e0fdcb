# The plug-in that puts gpu/runtime.h on CUDA.

# Version 12.8 brought cudaLibraryLoadData, so the plug-in needs the driver only when it is opened.
find_package(CUDAToolkit 12.8 QUIET)
find_path(CORNU_CUDNN_HEADERS cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_library(CORNU_CUDNN_LIBRARY cudnn HINTS ${CUDAToolkit_LIBRARY_DIR})
if(NOT CUDAToolkit_FOUND OR NOT CORNU_CUDNN_HEADERS OR NOT CORNU_CUDNN_LIBRARY)
  message(STATUS "Leaving out the CUDA device, which needs CUDA 12.8 or later and cuDNN 9")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
cornu_add_plugin(cuda ${sources})
set_target_properties(cornu_cuda PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
target_compile_options(cornu_cuda PRIVATE $<$<CONFIG:Release>:-O1>)
target_include_directories(cornu_cuda PRIVATE .. ${PROJECT_SOURCE_DIR}/framework/include)
target_include_directories(cornu_cuda SYSTEM PRIVATE ${CORNU_CUDNN_HEADERS})
target_link_libraries(cornu_cuda PRIVATE
  CUDA::cudart CUDA::cublas CUDA::nvrtc ${CORNU_CUDNN_LIBRARY} ${CMAKE_DL_LIBS})
# CMake adds the driver, without which the plug-in must still load to compile kernels.
target_link_options(cornu_cuda PRIVATE LINKER:--as-needed)
