if(TERN_SANITIZE MATCHES thread)
    return()  # the simulator has one thread
endif()

# The ways by which collectives reach the world. The linker leads each to its stand-in in simulator.cpp.
file(STRINGS simulator.cpp symbols REGEX "^STAND_IN\\(")
list(TRANSFORM symbols REPLACE "^STAND_IN\\(([A-Za-z0-9_]+).*" "LINKER:--wrap=\\1")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS simulator.cpp)

add_library(simulator OBJECT calls.cpp cluster.cpp simulator.cpp)
target_compile_options(simulator PRIVATE -O2)
target_link_libraries(simulator PUBLIC tern_core)
target_link_options(simulator PUBLIC ${symbols})

add_executable(simulate simulate.cpp)
target_link_libraries(simulate simulator tern_core)

add_executable(scale_tests counts.cpp placement.cpp recovery.cpp results.cpp)
set_source_files_properties(recovery.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(scale_tests simulator tern_core GTest::gtest_main)
if(TERN_SANITIZE)  # such a build is too slow for the others, and runs the real kernels, which are not counted
    add_test(NAME scale.random COMMAND scale_tests --gtest_filter=Placement.*:Results.OfRandom*)
else()
    foreach(suite Placement Results Counts Thresholds Recovery)
        string(TOLOWER ${suite} name)
        add_test(NAME scale.${name} COMMAND scale_tests --gtest_filter=${suite}.*)
    endforeach()
endif()

add_executable(on_loopback on_loopback.cpp)
target_link_libraries(on_loopback tern_${network_abi})
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
add_command_tests(scale)
