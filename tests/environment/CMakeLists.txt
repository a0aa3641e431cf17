add_chapter(environment)

if(NOT standard IN_LIST TERN_ABIS)
    return()
endif()

# Each scenario starts and ends MPI in its own way, so it is a job of its own.
add_executable(lifecycle lifecycle/lifecycle.cpp)
target_link_libraries(lifecycle tern_standard)
function(add_scenario scenario ranks output)
    add_job_test(lifecycle.${scenario} ${ranks} $<TARGET_FILE:lifecycle> ${scenario})
    if(output)
        set_tests_properties(lifecycle.${scenario} PROPERTIES PASS_REGULAR_EXPRESSION "${output}")
    endif()
endfunction()

foreach(scenario finalize_order abandoned_sends at_exit repeated_sessions sessions_around_world)
    add_scenario(${scenario} 3 "")
endforeach()
add_scenario(before_init 2 "MPI_Comm_rank: called before MPI_Init")
add_scenario(after_finalize 2 "MPI_Barrier: called after MPI_Finalize")
add_scenario(finalize_twice 1 "MPI_Finalize: called after MPI_Finalize")
add_scenario(init_again 1 "MPI_Init: MPI_Finalize has been called")
add_scenario(abort 3 "rank 2: MPI_Abort: the program ended the job with code 256")

foreach(ranks 1 4 7)
    add_job_test(heat.${ranks} ${ranks} $<TARGET_FILE:heat> 45 300)
endforeach()
