# The examples are built with the tests, which run them. They are not installed.
if(TERN_TESTS AND standard IN_LIST TERN_ABIS)
    add_executable(heat heat.c)
    target_link_libraries(heat tern_standard m)
    set_target_properties(heat PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()
