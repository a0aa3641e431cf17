add_chapter(io)

# The stand-in comes before the C library in the order of loading. LD_PRELOAD would put it before a sanitizer too.
add_library(file_system_stand_in SHARED cluster/file_system.cpp)
set_target_properties(file_system_stand_in PROPERTIES CXX_VISIBILITY_PRESET default
                                                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
add_executable(io_cluster cluster/aggregators.cpp cluster/lustre.cpp cluster/random_accesses.cpp)
target_link_libraries(io_cluster file_system_stand_in test_support_${network_abi})

set(cluster $<TARGET_FILE:io_cluster>)
add_job_test(io.cluster.one_machine 5 ${cluster})
add_job_test(io.cluster.net 3 ${over_network} ${cluster})
add_job_test(io.cluster.uneven 9 --launcher fork -host a:5,b:1,c:3 ${cluster})
add_job_test(io.cluster.interleaved 7 --launcher fork -host a,b,c -ppn 1 ${cluster})
