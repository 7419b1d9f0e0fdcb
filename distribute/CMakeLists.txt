cornu_add_module(distribute USES cornu::framework HIDES cornu::base)

# Only this module links MPI, and only a program that asks for a rank loads it.
option(CORNU_WITH_MPI "Build the MPI module if MPI is found" ON)
if(CORNU_WITH_MPI)
  find_package(MPI QUIET COMPONENTS C)
endif()
if(NOT MPI_C_FOUND)
  message(STATUS "No MPI (libopenmpi-dev): programs will run as one process only")
  return()
endif()

cornu_add_plugin(mpi mpi/module.cpp)
target_include_directories(cornu_mpi PRIVATE src ../framework/include)
target_compile_definitions(cornu_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_link_libraries(cornu_mpi PRIVATE MPI::MPI_C)
