add_executable(recovery_model recovery/roles.cpp recovery/tests.cpp ${PROJECT_SOURCE_DIR}/src/comm/recovery/agreements.cpp
               ${PROJECT_SOURCE_DIR}/src/comm/recovery/revocation.cpp)
target_include_directories(recovery_model PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(recovery_model PRIVATE -O2)
target_link_libraries(recovery_model GTest::gtest_main)
add_test(NAME models.recovery COMMAND recovery_model)

if(TERN_SANITIZE OR NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    return()  # the explorer takes the place of g++'s thread sanitizer
endif()

add_library(model_scenes OBJECT scenes/ring.cpp scenes/sleep.cpp scenes/core_lock.cpp scenes/locks.cpp
            ${PROJECT_SOURCE_DIR}/src/rma/claims.cpp ${PROJECT_SOURCE_DIR}/src/rma/lock_table.cpp)
target_include_directories(model_scenes PRIVATE scenes/stand_ins PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_compile_options(model_scenes PRIVATE -fsanitize=thread)

add_executable(explore explorer/hooks.cpp explorer/machine.cpp explorer/main.cpp explorer/search.cpp)
target_compile_options(explore PRIVATE -O2 -fno-omit-frame-pointer)
target_link_options(explore PRIVATE -Wl,--wrap=memmove)
target_link_libraries(explore model_scenes)

foreach(protocol ring sleep core_lock locks)
    add_test(NAME models.${protocol} COMMAND explore ${protocol})
endforeach()
