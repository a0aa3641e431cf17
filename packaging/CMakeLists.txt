# What an install holds for other tools: pkg-config files, a module file, the manual and shell completion.
# None of them names the prefix, so the install can be moved.

# Each ABI has the same names, in a folder of its own. Further arguments are the other MPI's names for the same file,
# which its libraries' files require.
function(add_pkg_config abi name languages)
    name_libraries_for("${languages}")
    set(link_flags ${libraries_${abi}})
    set(compile_flags "")
    if(languages STREQUAL Fortran)
        set(compile_flags " -fallow-argument-mismatch")
    endif()
    set(folder "")
    set(up ../..)
    if(NOT abi STREQUAL standard)
        set(folder /tern/${abi})
        set(up ../../../..)
        string(PREPEND link_flags "${rpath_flag} ")
    endif()
    if(abi IN_LIST TERN_ABIS AND (TERN_FORTRAN OR NOT languages STREQUAL Fortran))
        add_configured_file(lib${folder}/pkgconfig/${name}.pc tern.pc.in)
        foreach(other_name ${ARGN})
            add_link(lib${folder}/pkgconfig/${other_name}.pc ${name}.pc)
        endforeach()
    endif()
endfunction()

add_pkg_config(standard tern "C and C++")
add_pkg_config(standard tern-fortran Fortran)
add_pkg_config(mpich tern "C and C++" mpich)
add_pkg_config(mpich tern-fortran Fortran)
add_pkg_config(openmpi tern "C and C++" ompi ompi-c ompi-cxx)
add_pkg_config(openmpi tern-fortran Fortran ompi-fort)

add_configured_file(share/modulefiles/tern/${PROJECT_VERSION} modulefile.tcl.in)

install(DIRECTORY ../docs DESTINATION share/doc/tern)
install(DIRECTORY ../examples DESTINATION share/doc/tern PATTERN CMakeLists.txt EXCLUDE)

# These come from what the commands say to --help, so the commands must be able to run here.
if(NOT CMAKE_CROSSCOMPILING)
    add_subdirectory(help)
endif()
