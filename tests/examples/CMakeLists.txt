if(standard IN_LIST TERN_ABIS)
    find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
    add_command_tests(examples)
endif()
