add_library(mpi_profiler SHARED profiler.c)
target_link_libraries(mpi_profiler tern_standard)
set_target_properties(mpi_profiler PROPERTIES C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(mpi_profiler PRIVATE -O0)  # or it would jump, and leave no frame
foreach(program traced delayed cost)
    add_executable(${program} ${program}.c)
    target_link_libraries(${program} mpi_profiler tern_standard)
    set_target_properties(${program} PROPERTIES UNITY_BUILD OFF RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_compile_options(${program} PRIVATE -g -O0)  # for the lines of calls
endforeach()
foreach(part trace blame pages)
    add_test(NAME trace.${part} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${part}.py ${CMAKE_BINARY_DIR}/bin
                                        ${CMAKE_CURRENT_BINARY_DIR})
    set_tests_properties(trace.${part} PROPERTIES ENVIRONMENT "TERN_INTERFACE=lo;FI_PROVIDER=${tcp_provider}")
endforeach()
