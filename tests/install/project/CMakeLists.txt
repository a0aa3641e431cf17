cmake_minimum_required(VERSION 3.22)
project(User LANGUAGES C CXX Fortran)

find_package(MPI 5.0 REQUIRED)
if(NOT MPI_Fortran_HAVE_F77_HEADER OR NOT MPI_Fortran_HAVE_F90_MODULE OR NOT MPI_Fortran_HAVE_F08_MODULE)
    message(FATAL_ERROR "A Fortran binding was not found")
endif()

add_executable(in_c ranks.c)
target_link_libraries(in_c MPI::MPI_C)
add_executable(in_cpp ranks.cpp)
target_link_libraries(in_cpp MPI::MPI_CXX)
add_executable(in_fortran ranks.f90)
target_link_libraries(in_fortran MPI::MPI_Fortran)
