find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

file(GLOB sources CONFIGURE_DEPENDS ranks/*.cpp)
add_executable(soak_ranks ${sources})
target_link_libraries(soak_ranks tern_standard)
target_compile_options(soak_ranks PRIVATE -O1)  # or the time goes to checking payloads
set_target_properties(soak_ranks PROPERTIES BUILD_RPATH_USE_ORIGIN ON)  # the soak runs a copy

function(add_soak_test name)
    add_test(NAME soak.${name} COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/soak.py
                                       --build ${CMAKE_BINARY_DIR} ${ARGN})
    set_tests_properties(soak.${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

add_soak_test(brief 3s --seed 1)

set(detectors wrong hang orphan file)
if(NOT TERN_SANITIZE)
    list(APPEND detectors growth)  # a sanitizer brings its own malloc
endif()
set(options_hang --patience 1s)
foreach(detector ${detectors})
    add_soak_test(finds_${detector} 0s --plant ${detector} ${options_${detector}})
    set_tests_properties(soak.finds_${detector} PROPERTIES PASS_REGULAR_EXPRESSION "findings: [0-9]+ ${detector}\n")
endforeach()
