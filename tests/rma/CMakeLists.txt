add_chapter(rma)

if(standard IN_LIST TERN_ABIS)
    add_job_test(records 2 $<TARGET_FILE:records> 4 5000)
endif()
