# Installs this build, moves the install, and uses it as a site would.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

if(TERN_FORTRAN AND NOT TERN_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
    add_test(NAME install COMMAND ${Python3_EXECUTABLE} -B -m unittest WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(install PROPERTIES ENVIRONMENT BUILD=${CMAKE_BINARY_DIR})
endif()
