find_package(Python3 REQUIRED COMPONENTS Interpreter)

set(ranks_standard 1 3)
set(ranks_openmpi 3)
add_chapter(survival)

add_job_test(survival.tolerant 5 --with-ft ulfm -genv TOLERANT yes $<TARGET_FILE:survival_${network_abi}>)

add_executable(survival_half_made programs/half_made.c)
target_link_libraries(survival_half_made tern_${network_abi})
add_job_test(survival.half_made 7 --with-ft ulfm --launcher fork -host a:1,b:6 $<TARGET_FILE:survival_half_made>)

add_executable(survival_ending programs/ending.c)
target_link_libraries(survival_ending tern_${network_abi})
add_command_tests(survival)
