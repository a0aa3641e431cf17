# The examples are built with the tests, which run them. Only their sources are installed.
if(TERN_TESTS AND standard IN_LIST TERN_ABIS)
    foreach(example farm halo heat records resilient_heat)
        add_executable(${example} ${example}.c)
        target_link_libraries(${example} tern_standard m)
        set_target_properties(${example} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    endforeach()
endif()
