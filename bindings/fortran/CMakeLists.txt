# The Fortran libraries of all binary interfaces, and the modules and mpifort of the standard one (docs/fortran.md).
# The entry points are C++, so only the modules need a Fortran compiler.
find_program(TERN_GFORTRAN gfortran REQUIRED)

function(add_fortran_binding abi name version)
    set(headers ${CMAKE_BINARY_DIR}/include${folder_${abi}})
    set(generated ${CMAKE_CURRENT_BINARY_DIR}/${abi})
    add_custom_command(
        OUTPUT ${generated}/stamp
        BYPRODUCTS ${headers}/mpif.h ${generated}/sentinels.hpp ${generated}/fortran_entry_points.cpp ${ARGN}
        COMMAND ${run_python} -m generator.fortran --abi ${abi} --headers ${headers} --sources ${generated}
        COMMAND ${CMAKE_COMMAND} -E touch ${generated}/stamp
        DEPENDS ${generator_inputs} ${fortran_inputs}
        WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/..
        COMMENT "Generating the ${abi} Fortran binding")
    add_custom_target(generate_fortran_${abi} DEPENDS ${generated}/stamp)

    set(target tern_fortran_${abi})
    add_library(${target} SHARED ${generated}/fortran_entry_points.cpp arguments.cpp sections.cpp strings.cpp)
    add_dependencies(${target} generate_fortran_${abi})
    target_include_directories(${target} PRIVATE .. ${generated})
    target_compile_definitions(${target} PRIVATE TERN_ABI_${abi})
    # Higher levels take longer, and find nothing more in these short functions.
    target_compile_options(${target} PRIVATE -fno-exceptions $<$<CONFIG:Release>:-O1>)
    target_link_libraries(${target} PUBLIC tern_${abi} PRIVATE tern_private_runtime)
    target_link_options(${target} PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map -Wl,--as-needed)
    name_library(${target} ${abi} ${name} ${version})
    configure_file(mpif-ext.h ${headers}/mpif-ext.h COPYONLY)
    install(FILES ${headers}/mpif.h mpif-ext.h DESTINATION include${folder_${abi}})
endfunction()

file(GLOB fortran_inputs CONFIGURE_DEPENDS ../generator/fortran/*.py modules.f90.in mpif-ext.h)
set(CMAKE_INSTALL_RPATH $ORIGIN)

if(standard IN_LIST TERN_ABIS)
    set(include ${CMAKE_BINARY_DIR}/include)
    list(TRANSFORM module_files PREPEND ${include}/ OUTPUT_VARIABLE modules)
    add_fortran_binding(standard mpifort_abi 1 ${include}/tern/mpi_modules.f90 ${include}/tern/plain/mpif.h
                        ${include}/tern/block-data/mpif.h)
    add_custom_command(
        OUTPUT mpi_modules.o
        BYPRODUCTS ${modules}
        COMMAND ${TERN_GFORTRAN} -O1 -fPIC -J ${include} -c ${include}/tern/mpi_modules.f90 -o mpi_modules.o
        DEPENDS ${include}/tern/mpi_modules.f90)
    target_sources(tern_fortran_standard PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/mpi_modules.o)
    install(FILES ${modules} DESTINATION include)
    install(FILES ${include}/tern/mpi_modules.f90 DESTINATION include/tern)
    install(DIRECTORY ${include}/tern/plain ${include}/tern/block-data DESTINATION include/tern)
endif()
if(mpich IN_LIST TERN_ABIS)
    add_fortran_binding(mpich mpifort 12)
endif()
if(openmpi IN_LIST TERN_ABIS)
    add_fortran_binding(openmpi mpi_mpifh 40)
    # Open MPI splits its bindings over three libraries. Here the first has them all.
    foreach(name mpi_usempi_ignore_tkr mpi_usempif08)
        add_companion(openmpi ${name} 40)
        target_link_libraries(tern_${name} PRIVATE -Wl,--no-as-needed tern_fortran_openmpi)
    endforeach()
endif()
