add_chapter(rma)

if(standard IN_LIST TERN_ABIS)
    add_job_test(records 2 $<TARGET_FILE:records> 4 5000)
    add_job_test(rma.check 3 --check $<TARGET_FILE:rma_standard> --gtest_filter=*Breach*)

    add_job_test(rma.scale 12 --launcher fork -host a:4,b:4,c:4 --map-by node $<TARGET_FILE:rma_standard>
                 --gtest_filter=Scale.*)
    add_job_test(rma.denied 3 $<TARGET_FILE:hardening_deny> $<TARGET_FILE:rma_standard> --gtest_filter=*Absent*)

    add_executable(rma_closed_streams closed_streams.c)
    target_link_libraries(rma_closed_streams tern_standard)
    add_job_test(rma.closed_streams 2 $<TARGET_FILE:rma_closed_streams>)
    add_job_test(rma.closed_streams.net 2 ${over_network} $<TARGET_FILE:rma_closed_streams>)

    add_executable(rma_crossed_locks crossed_locks.c)
    target_link_libraries(rma_crossed_locks tern_standard)
    add_job_test(rma.crossed_locks 2 ${over_network} $<TARGET_FILE:rma_crossed_locks>)
    set_tests_properties(rma.crossed_locks PROPERTIES PASS_REGULAR_EXPRESSION
                         "rank 0 waits in MPI_Put for rank 1.*rank 1 waits in MPI_Win_lock for rank 0")

    if(NOT TERN_SANITIZE)  # which has needs of its own
        add_job_test(rma.limits 8 prlimit --as=250000000 --fsize=30000000 $<TARGET_FILE:rma_standard>
                     --gtest_filter=*Breach*)
    endif()
endif()
