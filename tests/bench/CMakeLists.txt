add_test(NAME bench COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/test_bench.py ${CMAKE_BINARY_DIR}/bin)
