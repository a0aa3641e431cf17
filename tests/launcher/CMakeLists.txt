# These tests run the commands as a user does. The ranks play their parts through actor.c.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

foreach(abi ${TERN_ABIS})
    add_executable(launcher_actor_${abi} actor.c)
    target_link_libraries(launcher_actor_${abi} tern_${abi})
endforeach()
foreach(program init_only sessions survivor talker)
    add_executable(launcher_${program} ${program}.c)
    target_link_libraries(launcher_${program} tern_standard)
endforeach()
add_executable(launcher_listener listener.cpp $<TARGET_OBJECTS:tern_base> $<TARGET_OBJECTS:tern_launch>)
target_link_libraries(launcher_listener tern_base ${CMAKE_DL_LIBS})
add_library(pretended_pmix SHARED pretended_pmix.cpp)
set_target_properties(pretended_pmix PROPERTIES OUTPUT_NAME pmix SOVERSION 2 CXX_VISIBILITY_PRESET default
                                                LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/pretended)
target_include_directories(pretended_pmix SYSTEM PRIVATE ${PMIX_INCLUDE_DIRS})

add_command_tests(launcher)
