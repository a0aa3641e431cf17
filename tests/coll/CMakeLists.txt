add_chapter(coll)

if(NOT standard IN_LIST TERN_ABIS)
    return()
endif()

# Enough ranks for the algorithms that bundle and forward blocks, and a prime, which leaves a butterfly with guests.
add_job_test(coll.standard.37 37 $<TARGET_FILE:coll_standard>
    --gtest_filter=Barrier.Sep*:Gather*:Scatter*:Allgather*:Alltoall.T*:Allreduce.Combines*)

# Ranks on machines of their own are never crowded, so these meet the narrow patterns, with their guests.
add_job_test(coll.net.11 11 ${over_network} $<TARGET_FILE:coll_standard>
    --gtest_filter=Bcast.Gives*:Allgather*:Reduce.*:Allreduce.Combines*)

# The patterns of a node with a core for each rank, which few test machines are.
add_job_test(coll.uncrowded.7 7 ${uncrowded} $<TARGET_FILE:coll_standard> --gtest_filter=-Mismatch*)

# Machines that do not hold consecutive ranks.
add_job_test(coll.interleaved 5 --launcher fork -host a,b -ppn 1 $<TARGET_FILE:coll_standard> --gtest_filter=-Mismatch*)

# Big machines of unequal sizes, in both orders of ranks, and one with several sockets and cache groups.
set(data_tests --gtest_filter=Bcast.Gives*:Gather*:Scatter*:Allgather*:Alltoall.T*:Reduce*:Allreduce.Combines*:Scan*)
add_job_test(coll.uneven 35 --launcher fork -host a:17,b:12,c:6 $<TARGET_FILE:coll_standard> ${data_tests})
add_job_test(coll.uneven.interleaved 9 --launcher fork -host a:4,b:3,c:2 --map-by node $<TARGET_FILE:coll_standard>
    ${data_tests})
add_job_test(coll.sockets 18 ${uncrowded} $<TARGET_FILE:coll_standard> ${data_tests})
set_property(TEST coll.sockets APPEND PROPERTY ENVIRONMENT "HWLOC_SYNTHETIC=package:2 l3:3 core:3 pu:1")

add_executable(coll_late_root programs/late_root.cpp)
target_link_libraries(coll_late_root test_support_standard)
add_job_test(coll.late_root 7 ${uncrowded} $<TARGET_FILE:coll_late_root>)

add_executable(coll_two_roots programs/two_roots.cpp)
target_link_libraries(coll_two_roots tern_standard)
add_job_test(coll.two_roots 2 $<TARGET_FILE:coll_two_roots>)
add_job_test(coll.two_roots.freed 2 $<TARGET_FILE:coll_two_roots> freed)
set_tests_properties(coll.two_roots coll.two_roots.freed PROPERTIES PASS_REGULAR_EXPRESSION
    "MPI_Finalize: .*rank 0 .*called MPI_Bcast \\(4 bytes, root 0\\), but rank 1 .*called MPI_Bcast \\(4 bytes, root 1\\)")
