cmake_minimum_required(VERSION 3.22)
project(Tern VERSION 0.1.0 LANGUAGES C CXX)

set(TERN_ABIS standard mpich openmpi CACHE STRING "The binary interfaces to build")
set(TERN_SANITIZE "" CACHE STRING "The value of -fsanitize=, such as address,undefined or thread")
option(TERN_FORTRAN "Build the Fortran bindings, which needs gfortran" ON)
option(TERN_TESTS "Build the tests" OFF)
option(TERN_WERROR "Treat warnings as errors" OFF)

include(cmake/toolchain.cmake)
include(cmake/layout.cmake)
include(cmake/user_flags.cmake)

add_subdirectory(src)
add_subdirectory(bindings)
add_subdirectory(tools)
add_subdirectory(packaging)
add_subdirectory(examples)

if(TERN_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
