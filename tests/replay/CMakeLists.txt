# Records racy programs, and replays them. racer.c makes up its program from a seed; scenes.c has the single cases.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

foreach(program racer scenes)
    add_executable(replay_${program} ${program}.c)
    set_target_properties(replay_${program} PROPERTIES UNITY_BUILD OFF)
    target_compile_options(replay_${program} PRIVATE -g -O0)
    target_link_libraries(replay_${program} tern_standard)
endforeach()

add_command_tests(replay)
