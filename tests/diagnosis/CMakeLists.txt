# These tests run faulty and sound jobs as a user does, and read what Tern says of them. The ranks are patient.c.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
find_package(Threads REQUIRED)

foreach(abi ${TERN_ABIS})
    add_executable(patient_${abi} patient.c)
    set_target_properties(patient_${abi} PROPERTIES UNITY_BUILD OFF)
    target_compile_options(patient_${abi} PRIVATE -g -O0)
    target_link_libraries(patient_${abi} tern_${abi} Threads::Threads)
endforeach()

if(standard IN_LIST TERN_ABIS)
    add_executable(casualty casualty.cpp)
    set_target_properties(casualty PROPERTIES UNITY_BUILD OFF ENABLE_EXPORTS ON CXX_VISIBILITY_PRESET default)
    target_compile_options(casualty PRIVATE -g -O0)
    target_link_libraries(casualty tern_standard Threads::Threads)
endif()

add_command_tests(diagnosis)

if(standard IN_LIST TERN_ABIS)
    add_executable(offender offender.c)
    set_target_properties(offender PROPERTIES UNITY_BUILD OFF)
    target_compile_options(offender PRIVATE -g -O0)
    target_link_libraries(offender tern_standard)

    # The examples of docs/finding-faults.md show what that page says.
    add_job_test(halo 2 --check $<TARGET_FILE:halo> 100 mistype)
    set_tests_properties(halo PROPERTIES PASS_REGULAR_EXPRESSION "only if sends are buffered.*received as MPI_FLOAT")
    add_job_test(farm 4 --summary $<TARGET_FILE:farm>)
    set_tests_properties(farm PROPERTIES PASS_REGULAR_EXPRESSION "MPI_Recv +3000 ")
endif()
