# These tests run the commands as a user does. The ranks play their parts through actor.c.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

foreach(abi ${TERN_ABIS})
    add_executable(launcher_actor_${abi} actor.c)
    target_link_libraries(launcher_actor_${abi} tern_${abi})
endforeach()

file(GLOB modules CONFIGURE_DEPENDS test_*.py)
foreach(module ${modules})
    cmake_path(GET module STEM name)
    string(REPLACE test_ launcher. test ${name})
    add_test(NAME ${test} COMMAND ${Python3_EXECUTABLE} -B -m unittest ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(${test} PROPERTIES TIMEOUT 300 ENVIRONMENT "PREFIX=${CMAKE_BINARY_DIR};SANITIZE=${TERN_SANITIZE}")
endforeach()
