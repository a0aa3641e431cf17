# What an install holds for other tools: pkg-config files, a module file, the manual and shell completion.
# None of them names the prefix, so the install can be moved.

function(add_pkg_config name languages compile_flags link_libraries)
    add_configured_file(lib/pkgconfig/${name}.pc tern.pc.in)
endfunction()

add_pkg_config(tern "C and C++" "" -lmpi_abi)
if(TERN_FORTRAN)
    add_pkg_config(tern-fortran Fortran " -fallow-argument-mismatch" "-lmpifort_abi -lmpi_abi")
endif()

add_configured_file(share/modulefiles/tern/${PROJECT_VERSION} modulefile.tcl.in)

install(DIRECTORY ../docs DESTINATION share/doc/tern)
install(DIRECTORY ../examples DESTINATION share/doc/tern PATTERN CMakeLists.txt EXCLUDE)

# These come from what the commands say to --help, so the commands must be able to run here.
if(NOT CMAKE_CROSSCOMPILING)
    add_subdirectory(help)
endif()
