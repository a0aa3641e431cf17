add_test(NAME bench COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/test_bench.py ${CMAKE_BINARY_DIR}/bin)

if(NOT TERN_SANITIZE)  # it builds its program with mpicc
    add_test(NAME bench.recovery COMMAND ${PROJECT_SOURCE_DIR}/scripts/compare-recovery --runs 1 --ranks 3
                                         ${CMAKE_BINARY_DIR}/bin/mpiexec)
endif()
