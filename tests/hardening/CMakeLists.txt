# Jobs in hard surroundings. They borrow the launcher's actor and the soak's ranks.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

add_executable(hardening_deny deny.c)
add_executable(hardening_subject subject.c)
target_link_libraries(hardening_subject tern_standard)

add_command_tests(hardening)
