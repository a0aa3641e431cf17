# The modules with which mpifort builds for the older ABIs. Their few procedures are linked into each program, so the
# libraries export only what the originals do.
file(GLOB module_inputs CONFIGURE_DEPENDS generator/fortran/*.py fortran/modules.f90.in fortran/mpif-ext.h)

function(add_older_modules abi)
    set(include ${CMAKE_BINARY_DIR}/include${folder_${abi}})
    list(TRANSFORM module_files PREPEND ${include}/ OUTPUT_VARIABLE modules)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/mpi_modules_${abi}.o)
    add_custom_command(
        OUTPUT ${object}
        BYPRODUCTS ${modules} ${include}/tern/mpi_modules.f90 ${include}/tern/plain/mpif.h ${include}/tern/block-data/mpif.h
        COMMAND ${run_python} -m generator.fortran.older_modules --abi ${abi} --headers ${include}
        COMMAND ${TERN_GFORTRAN} -O1 -fPIC -J ${include} -c ${include}/tern/mpi_modules.f90 -o ${object}
        DEPENDS ${generator_inputs} ${module_inputs}
        WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
        COMMENT "Generating the ${abi} Fortran modules")
    add_library(tern_modules_${abi} STATIC ${object})
    set_target_properties(tern_modules_${abi} PROPERTIES OUTPUT_NAME tern_gfortran_modules LINKER_LANGUAGE C
                          ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib${folder_${abi}})
    install(TARGETS tern_modules_${abi} ARCHIVE DESTINATION lib${folder_${abi}})
    install(FILES ${modules} DESTINATION include${folder_${abi}})
    install(DIRECTORY ${include}/tern DESTINATION include${folder_${abi}})
endfunction()

foreach(abi mpich openmpi)
    if(abi IN_LIST TERN_ABIS)
        add_older_modules(${abi})
    endif()
endforeach()
