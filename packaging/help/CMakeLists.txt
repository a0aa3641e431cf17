# Manual pages and bash completion, made from each command's --help.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

set(commands mpiexec mpicc mpicxx tern tern-bench)
set(aliases mpirun=mpiexec mpic++=mpicxx mpiCC=mpicxx)
if(TERN_FORTRAN)
    list(APPEND commands mpifort)
    list(APPEND aliases mpif90=mpifort mpif77=mpifort)
endif()

list(TRANSFORM commands PREPEND ${CMAKE_BINARY_DIR}/bin/ OUTPUT_VARIABLE programs)
file(GLOB inputs CONFIGURE_DEPENDS *.py completion.bash.in)
add_custom_command(
    OUTPUT stamp
    COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/generate.py ${CMAKE_BINARY_DIR}
            --version ${PROJECT_VERSION} --commands ${commands} --aliases ${aliases}
    COMMAND ${CMAKE_COMMAND} -E touch stamp
    DEPENDS ${inputs} ${programs} mpiexec tern tern-bench
    COMMENT "Generating the manual pages and completion"
    VERBATIM)
add_custom_target(manual ALL DEPENDS stamp)
install(DIRECTORY ${CMAKE_BINARY_DIR}/share/man ${CMAKE_BINARY_DIR}/share/bash-completion DESTINATION share)
