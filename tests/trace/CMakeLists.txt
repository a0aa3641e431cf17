add_executable(traced traced.c)
target_link_libraries(traced tern_standard)
add_test(NAME trace COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/test_trace.py ${CMAKE_BINARY_DIR}/bin $<TARGET_FILE:traced>)
set_tests_properties(trace PROPERTIES ENVIRONMENT "TERN_INTERFACE=lo;FI_PROVIDER=${tcp_provider}")
