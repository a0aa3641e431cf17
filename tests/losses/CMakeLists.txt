# Windows, files and tools in jobs that lose ranks.
if(NOT standard IN_LIST TERN_ABIS)
    return()
endif()
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

foreach(part windows files tools)
    add_executable(losses_${part} ${part}.c)
    set_target_properties(losses_${part} PROPERTIES UNITY_BUILD OFF)
    target_link_libraries(losses_${part} tern_standard)
endforeach()

add_command_tests(losses)
