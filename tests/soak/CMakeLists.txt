find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

add_library(soak_activities OBJECT ranks/collectives.cpp ranks/round.cpp ranks/traffic.cpp ranks/windows.cpp)
target_include_directories(soak_activities PUBLIC .)
target_link_libraries(soak_activities PUBLIC tern_standard)
target_compile_options(soak_activities PUBLIC -O1)  # or the time goes to checking payloads

file(GLOB sources CONFIGURE_DEPENDS survivors/*.cpp)
add_executable(soak_ranks ranks/main.cpp)
add_executable(soak_survivors ${sources})
foreach(program soak_ranks soak_survivors)
    target_link_libraries(${program} soak_activities)
    set_target_properties(${program} PROPERTIES BUILD_RPATH_USE_ORIGIN ON)  # the soak runs a copy
endforeach()

function(add_soak_test name)
    add_test(NAME soak.${name} COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/soak.py
                                       --build ${CMAKE_BINARY_DIR} ${ARGN})
    set_tests_properties(soak.${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

add_soak_test(brief 3s --seed 1)
add_soak_test(recover 3s --seed 1 --recover)

set(detectors wrong hang ending orphan file)
if(NOT TERN_SANITIZE)
    list(APPEND detectors growth)  # a sanitizer brings its own malloc
endif()
set(options_hang --patience 1s)
set(options_ending --recover --seed 1)
foreach(detector ${detectors})
    add_soak_test(finds_${detector} 0s --plant ${detector} ${options_${detector}})
    set_tests_properties(soak.finds_${detector} PROPERTIES PASS_REGULAR_EXPRESSION "findings: [0-9]+ ${detector}\n")
endforeach()
