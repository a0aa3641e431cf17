# One library for each binary interface, from the API table (docs/bindings.md).
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

file(GLOB tables CONFIGURE_DEPENDS api/*.api)
file(GLOB kind_sources CONFIGURE_DEPENDS kinds/*.cpp)
file(GLOB generator_inputs CONFIGURE_DEPENDS generator/*.py abi/constants.txt abi/*.h abi/*/*.h)
list(APPEND generator_inputs ${tables})
set(run_python ${CMAKE_COMMAND} -E env PYTHONPYCACHEPREFIX=${CMAKE_CURRENT_BINARY_DIR}/python ${Python3_EXECUTABLE})

# Where an ABI's files go below include/ and lib/.
set(folder_standard "")
set(folder_mpich /tern/mpich)
set(folder_openmpi /tern/openmpi)

function(name_library target abi name version)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
                          LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib${folder_${abi}})
    install(TARGETS ${target} LIBRARY DESTINATION lib${folder_${abi}})
endfunction()

function(add_binding abi name version)
    set(headers ${CMAKE_BINARY_DIR}/include${folder_${abi}})
    set(generated ${CMAKE_CURRENT_BINARY_DIR}/${abi})
    set(sources ${generated}/constant_tables.cpp)
    foreach(table ${tables})
        cmake_path(GET table STEM chapter)
        list(APPEND sources ${generated}/${chapter}.cpp)
    endforeach()

    add_custom_command(
        OUTPUT ${generated}/stamp
        BYPRODUCTS ${headers}/mpi.h ${generated}/handle_traits.hpp ${sources}
        COMMAND ${run_python} -m generator --abi ${abi} --version ${PROJECT_VERSION}
                --headers ${headers} --sources ${generated}
        COMMAND ${CMAKE_COMMAND} -E touch ${generated}/stamp
        DEPENDS ${generator_inputs}
        WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
        COMMENT "Generating the ${abi} binding")
    add_custom_target(generate_${abi} DEPENDS ${generated}/stamp)

    add_library(tern_${abi} SHARED ${sources} ${kind_sources} abi/${abi}/symbols.cpp)
    # Apart, so that a hot entry point inlines only what headers offer.
    set_target_properties(tern_${abi} PROPERTIES UNITY_BUILD_MODE GROUP)
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP generated)
    set_source_files_properties(${kind_sources} abi/${abi}/symbols.cpp PROPERTIES UNITY_GROUP written)
    add_dependencies(tern_${abi} generate_${abi})
    target_include_directories(tern_${abi} PUBLIC ${headers} PRIVATE . abi/${abi} ${generated})
    # The library defines the procedures, and its tests pass bad buffers on purpose.
    target_compile_definitions(tern_${abi} PUBLIC TERN_NO_BUFFER_WARNINGS)
    target_link_libraries(tern_${abi} PRIVATE tern_core tern_private_runtime)
    # Packing neighbouring fields into vectors only lengthens the path of a small message.
    target_compile_options(tern_${abi} PRIVATE -fno-tree-slp-vectorize)
    # Programs may call MPI from their exit handlers, so the library is never unloaded.
    target_link_options(tern_${abi} PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/abi/exports.map
                        -Wl,--as-needed -Wl,-z,nodelete -Wl,-T,${CMAKE_CURRENT_SOURCE_DIR}/abi/common_code.ld)
    set_target_properties(tern_${abi} PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/abi/common_code.ld)
    name_library(tern_${abi} ${abi} ${name} ${version})
    configure_file(abi/mpi-ext.h ${headers}/mpi-ext.h COPYONLY)
    install(FILES ${headers}/mpi.h abi/mpi-ext.h DESTINATION include${folder_${abi}})
endfunction()

function(add_companion abi name version)
    add_library(tern_${name} SHARED ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/abi/companion.c)
    target_link_options(tern_${name} PRIVATE -nostdlib)
    name_library(tern_${name} ${abi} ${name} ${version})
endfunction()

if(standard IN_LIST TERN_ABIS)
    add_binding(standard mpi_abi 1)
endif()
if(mpich IN_LIST TERN_ABIS)
    add_binding(mpich mpi 12)
endif()
if(openmpi IN_LIST TERN_ABIS)
    add_binding(openmpi mpi 40)
endif()

add_subdirectory(cxx)
if(TERN_FORTRAN)
    set(module_files mpi.mod mpi_f08.mod mpi_ext.mod mpi_f08_ext.mod tern_mpi_shared.mod)
    add_subdirectory(fortran)
    include(fortran/older_modules.cmake)
endif()

# Debian's names for MPICH's libraries, by which its libraries ask for them when they are linked and loaded.
if(mpich IN_LIST TERN_ABIS)
    foreach(suffix so so.12)
        add_link(lib/tern/mpich/libmpich.${suffix} libmpi.so.12)
        add_link(lib/tern/mpich/libmpichcxx.${suffix} libmpicxx.so.12)
        if(TERN_FORTRAN)
            add_link(lib/tern/mpich/libmpichfort.${suffix} libmpifort.so.12)
        endif()
    endforeach()
endif()
