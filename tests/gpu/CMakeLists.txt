file(GLOB driver_sources CONFIGURE_DEPENDS driver/*.cpp)
add_library(fake_cuda SHARED ${driver_sources})
set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                                           LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/driver)
target_compile_options(fake_cuda PRIVATE -O1)
set(on_stand_in -genv LD_LIBRARY_PATH ${CMAKE_CURRENT_BINARY_DIR}/driver)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
# The stand-in's own tests come first, as they map memory for themselves, which Tern's mappings would hinder.
list(FILTER sources EXCLUDE REGEX /stand_in.cpp)
add_executable(gpu_tests stand_in.cpp ${sources})
target_link_libraries(gpu_tests test_support_${network_abi} ${CMAKE_DL_LIBS})
add_dependencies(gpu_tests fake_cuda)

# Runs the tests on the stand-in, and also on a GPU if this machine has one. The arguments are options of mpiexec.
function(add_gpu_test name ranks)
    add_job_test(gpu.${name} ${ranks} ${on_stand_in} ${ARGN} $<TARGET_FILE:gpu_tests>)
    if(EXISTS /dev/nvidiactl)
        add_job_test(gpu.real.${name} ${ranks} ${ARGN} $<TARGET_FILE:gpu_tests>)
    endif()
endfunction()

foreach(ranks 2 3)
    add_gpu_test(shared.${ranks} ${ranks})
    add_gpu_test(net.${ranks} ${ranks} ${over_network})
endforeach()

# Each of these needs a process that has not used the driver yet, or loses ranks.
add_executable(gpu_lifetimes programs/lifetimes.cpp)
target_link_libraries(gpu_lifetimes test_support_${network_abi} ${CMAKE_DL_LIBS})
add_dependencies(gpu_lifetimes fake_cuda)
add_job_test(gpu.late_driver 3 ${on_stand_in} $<TARGET_FILE:gpu_lifetimes> --gtest_filter=LateDriver.*:Contexts.*)
add_job_test(gpu.early_driver 3 ${on_stand_in} -genv LOAD_DRIVER_FIRST 1 $<TARGET_FILE:gpu_lifetimes>
             --gtest_filter=Contexts.*)
add_job_test(gpu.lost_ranks 3 ${on_stand_in} --with-ft ulfm $<TARGET_FILE:gpu_lifetimes> --gtest_filter=LostRanks.*)

# Other shapes of job have other algorithms.
add_job_test(gpu.machines 5 ${on_stand_in} ${on_three_machines} $<TARGET_FILE:gpu_tests>
             --gtest_filter=Collectives.Broadcast*:Collectives.AllToAll)
add_job_test(gpu.bundles 33 ${on_stand_in} $<TARGET_FILE:gpu_tests>
             --gtest_filter=Collectives.Broadcast*:Collectives.AllToAll)
add_job_test(gpu.checked 2 ${on_stand_in} --check -memory-alloc-kinds cuda:managed,rocm
             -genv KINDS_OF_WORLD cuda:managed,mpi,system,cuda $<TARGET_FILE:gpu_tests>
             --gtest_filter=Collectives.Red*:Windows.Atomics:Files.Take*:Queries.*)

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
add_command_tests(gpu)
