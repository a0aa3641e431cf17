# Compiler and linker settings for everything in the project.

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
if(NOT TERN_TESTS)
    add_compile_definitions(NDEBUG)  # a build with tests asserts its invariants
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Parsing the standard library's headers is most of the time to compile or lint one of our files.
option(CMAKE_UNITY_BUILD "Compile the files of a folder together" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 10)

# The build tree is laid out like an install, so tools find their neighbours in either.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)

add_compile_options(-ffunction-sections -fdata-sections -ffile-prefix-map=${CMAKE_SOURCE_DIR}/=
                    "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>")
add_link_options(-Wl,--gc-sections)
if(TERN_WERROR)
    add_compile_options(-Werror)
endif()

# Link to this to carry a private C++ runtime: it loads faster and cannot clash with the program's own.
add_library(tern_private_runtime INTERFACE)
target_link_libraries(tern_private_runtime INTERFACE -pthread ${CMAKE_DL_LIBS} rt)  # apart from libc before glibc 2.34
if(TERN_SANITIZE)
    add_compile_options(-fsanitize=${TERN_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${TERN_SANITIZE})
else()
    target_link_options(tern_private_runtime INTERFACE -static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL)
endif()
