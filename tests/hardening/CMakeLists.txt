# Jobs in hard surroundings. They borrow the launcher's actor and the soak's ranks.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

add_executable(hardening_deny deny.c)
add_executable(hardening_subject subject.c)
target_link_libraries(hardening_subject tern_standard)

foreach(name scarcity neighbours)
    add_test(NAME hardening.${name} COMMAND ${Python3_EXECUTABLE} -B -m unittest test_${name}
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(hardening.${name} PROPERTIES ENVIRONMENT
                         "PREFIX=${CMAKE_BINARY_DIR};SANITIZE=${TERN_SANITIZE};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/launcher")
endforeach()
