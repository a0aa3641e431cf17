option(TERN_LIBFUZZER "Link the fuzz targets to libFuzzer; scripts/fuzz sets this up" OFF)

add_executable(fuzz_parsers datatype.cpp launcher.cpp main.cpp network.cpp $<TARGET_OBJECTS:mpiexec>)
target_include_directories(fuzz_parsers PRIVATE ${PROJECT_SOURCE_DIR}/tools)
target_include_directories(fuzz_parsers SYSTEM PRIVATE ${FABRIC_INCLUDE_DIR})
target_link_libraries(fuzz_parsers tern_core tern_starting ${HWLOC_LIBRARY})
target_link_options(fuzz_parsers PRIVATE -Wl,--wrap=main)

if(TERN_LIBFUZZER)
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.fuzzer_no_main-${CMAKE_SYSTEM_PROCESSOR}.a
                    OUTPUT_VARIABLE libfuzzer OUTPUT_STRIP_TRAILING_WHITESPACE)
    target_compile_definitions(fuzz_parsers PRIVATE TERN_LIBFUZZER)
    target_compile_options(tern_base PUBLIC -fno-sanitize=function)  # with it, clang 14 cannot compile coroutines
    target_link_libraries(fuzz_parsers ${libfuzzer})
endif()

add_test(NAME fuzz COMMAND fuzz_parsers)
