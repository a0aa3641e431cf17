# How users' programs are linked, which the compiler wrappers and the pkg-config files both tell.

# For the older ABIs. A site's modules put a library of the same name into LD_LIBRARY_PATH. An RPATH beats that, as a
# RUNPATH does not, and also serves the libraries that the program loads.
set(rpath_flag -Wl,--disable-new-dtags)

# Sets libraries_ABI for each ABI that is built. A program for an older ABI gets the whole family, even what it does not
# call: else a site's library could load the other MPI's Fortran or C++ library, which needs that MPI's own libmpi.
function(name_libraries_for language)
    set(standard -lmpi_abi)
    set(mpich "-lmpicxx -lmpi")
    set(openmpi "-lmpi_cxx -lmpi")
    if(TERN_FORTRAN)
        string(PREPEND mpich "-lmpifort ")
        string(PREPEND openmpi "-lmpi_usempif08 -lmpi_usempi_ignore_tkr -lmpi_mpifh ")
    endif()
    if(language STREQUAL Fortran)
        string(PREPEND standard "-lmpifort_abi ")
        string(PREPEND mpich "-ltern_gfortran_modules ")
        string(PREPEND openmpi "-ltern_gfortran_modules ")
    endif()
    string(PREPEND mpich "-Wl,--no-as-needed ")
    string(PREPEND openmpi "-Wl,--no-as-needed ")
    foreach(abi ${TERN_ABIS})
        set(libraries_${abi} "${${abi}}" PARENT_SCOPE)
    endforeach()
endfunction()
