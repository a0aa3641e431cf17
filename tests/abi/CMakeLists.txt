# The headers against the peers', the exported symbols, and errors that end the job.
find_package(Python3 REQUIRED COMPONENTS Interpreter)

foreach(abi ${TERN_ABIS})
    add_executable(fatal_${abi} fatal.c)
    target_link_libraries(fatal_${abi} tern_${abi})
    foreach(case OwnHeader PeerHeader Exports FatalErrors)
        add_test(NAME abi.${abi}.${case} COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/check_abi.py ${case})
        set_tests_properties(abi.${abi}.${case} PROPERTIES SKIP_REGULAR_EXPRESSION "skipped=" ENVIRONMENT
            "ABI=${abi};BUILD=${CMAKE_BINARY_DIR};LIBRARY=$<TARGET_FILE:tern_${abi}>;CC=${CMAKE_C_COMPILER}")
    endforeach()
endforeach()
