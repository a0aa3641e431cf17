add_chapter(comm)

if(NOT standard IN_LIST TERN_ABIS)
    return()
endif()

# Enough ranks for groups that are formulas, and for the split that goes through rank 0.
add_job_test(comm.standard.37 37 $<TARGET_FILE:comm_standard> --gtest_filter=Split.*:Regular.*:Reorder.*:Making.AnI*)

set(on_hosts $<TARGET_FILE:comm_standard> --gtest_filter=Split.Sh*:Regular.*:Reorder.*:Hardware.Proc*)
add_job_test(comm.blocks 36 --launcher fork -host a:9,b:9,c:9,d:9 ${on_hosts})
add_job_test(comm.interleaved 37 --launcher fork -host a,b,c,d -ppn 1 ${on_hosts})
add_job_test(comm.uneven 35 --launcher fork -host a:9,b:4,c:11,d:6,e:5 ${on_hosts})

add_executable(comm_formulas programs/formulas.cpp)
target_compile_options(comm_formulas PRIVATE -O1)  # it walks grids of a million cells
target_link_libraries(comm_formulas tern_core GTest::gtest_main)
add_test(NAME comm.formulas COMMAND comm_formulas)

if(NOT TERN_SANITIZE)  # a sanitizer replaces the allocator that this asks
    add_executable(comm_memory programs/memory.cpp)
    target_link_libraries(comm_memory tern_standard)
    find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
    add_command_tests(comm)
endif()
