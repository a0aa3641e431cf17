# The commands, and the library through which mpiexec puts prebuilt programs on Tern.
find_library(HWLOC_LIBRARY hwloc REQUIRED)
find_path(HWLOC_INCLUDE_DIR hwloc.h REQUIRED)

# It runs inside the dynamic loader, before any C library or sanitizer is there.
add_library(tern-redirect MODULE redirect/audit.cpp)
target_include_directories(tern-redirect PRIVATE . ../src)
target_compile_options(tern-redirect PRIVATE -ffreestanding -fno-exceptions -fno-stack-protector -fno-sanitize=all)
target_link_options(tern-redirect PRIVATE -nostdlib -fno-sanitize=all -Wl,--no-undefined)
set_target_properties(tern-redirect PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/tern)
install(TARGETS tern-redirect DESTINATION lib/tern)

# It loads libdw if that is there, so the build needs just the headers.
find_path(DW_INCLUDE_DIR elfutils/libdwfl.h REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS stacks/*.cpp)
add_executable(tern-stacks ${sources} $<TARGET_OBJECTS:tern_base> $<TARGET_OBJECTS:tern_launch>
               $<TARGET_OBJECTS:tern_survey>)
target_include_directories(tern-stacks PRIVATE .)
target_include_directories(tern-stacks SYSTEM PRIVATE ${DW_INCLUDE_DIR})
target_link_libraries(tern-stacks PRIVATE tern_base tern_private_runtime ${CMAKE_DL_LIBS})
set_target_properties(tern-stacks PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/tern)
install(TARGETS tern-stacks DESTINATION lib/tern)

# The parts of mpiexec that `tern run` needs too.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} mpiexec/*.cpp)
set(starting mpiexec/elf_file.cpp mpiexec/environment.cpp mpiexec/locate.cpp mpiexec/process.cpp mpiexec/redirection.cpp)
list(REMOVE_ITEM sources ${starting})
add_library(tern_starting OBJECT ${starting})
target_include_directories(tern_starting PUBLIC .)
target_link_libraries(tern_starting PUBLIC tern_base)

add_executable(mpiexec ${sources} $<TARGET_OBJECTS:tern_base> $<TARGET_OBJECTS:tern_launch>
               $<TARGET_OBJECTS:tern_survey>)
target_include_directories(mpiexec PRIVATE ${HWLOC_INCLUDE_DIR})
target_link_libraries(mpiexec PRIVATE tern_starting tern_private_runtime ${HWLOC_LIBRARY})
set_source_files_properties(mpiexec/proctable.cpp PROPERTIES COMPILE_OPTIONS -g SKIP_UNITY_BUILD_INCLUSION ON)
target_link_options(mpiexec PRIVATE -Wl,--dynamic-list=${CMAKE_CURRENT_SOURCE_DIR}/mpiexec/exports.list)
add_dependencies(mpiexec tern-redirect tern-stacks)
install(TARGETS mpiexec DESTINATION bin)
add_link(bin/mpirun mpiexec)

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_library(OTF2_LIBRARY NAMES open-trace-format2 otf2 REQUIRED)
find_path(OTF2_INCLUDE_DIR otf2/otf2.h REQUIRED)
foreach(part css js)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS tern/report/page.${part})
    file(READ tern/report/page.${part} page_${part})
endforeach()
file(CONFIGURE OUTPUT page_parts.hpp @ONLY CONTENT [[
#pragma once
inline constexpr char page_style[] = R"css(@page_css@)css";
inline constexpr char page_script[] = R"js(@page_js@)js";
]])
file(GLOB_RECURSE sources CONFIGURE_DEPENDS tern/*.cpp)
add_executable(tern ${sources} $<TARGET_OBJECTS:tern_base> $<TARGET_OBJECTS:tern_launch> $<TARGET_OBJECTS:tern_survey>
               $<TARGET_OBJECTS:tern_transport>)
target_include_directories(tern PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(tern SYSTEM PRIVATE ${OTF2_INCLUDE_DIR})
target_link_libraries(tern PRIVATE tern_starting tern_transport tern_private_runtime CLI11::CLI11
                      nlohmann_json::nlohmann_json ${OTF2_LIBRARY})
# CLI11 and the JSON library take several times as long to optimise as to compile, and are kept to a file each.
set_source_files_properties(tern/main.cpp tern/report/results.cpp
                            PROPERTIES COMPILE_OPTIONS -O0 SKIP_UNITY_BUILD_INCLUSION ON)
add_dependencies(tern tern-redirect)
install(TARGETS tern DESTINATION bin)

# Its source is installed too, to be built against other MPIs.
file(GLOB sources CONFIGURE_DEPENDS bench/*.cpp)
add_executable(tern-bench ${sources})
target_link_libraries(tern-bench PRIVATE tern_standard tern_private_runtime)
set_target_properties(tern-bench PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
install(TARGETS tern-bench DESTINATION bin)
install(DIRECTORY bench DESTINATION share/tern)

# The variable `compiler_variable` and the flag -`compiler_flag`= override the default compiler.
function(add_compiler_wrapper name language default_compiler compiler_variable compiler_flag)
    name_libraries_for(${language})
    configure_file(${PROJECT_SOURCE_DIR}/tools/wrappers/compiler.sh.in ${CMAKE_BINARY_DIR}/bin/${name} @ONLY
                   FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
    install(PROGRAMS ${CMAKE_BINARY_DIR}/bin/${name} DESTINATION bin)
endfunction()

add_compiler_wrapper(mpicc C cc TERN_CC cc)
add_compiler_wrapper(mpicxx C++ c++ TERN_CXX cxx)
add_link(bin/mpic++ mpicxx)
add_link(bin/mpiCC mpicxx)  # Meson tries all three names, and would take another MPI's if its version is higher

if(TERN_FORTRAN)
    execute_process(COMMAND ${TERN_GFORTRAN} -dumpversion OUTPUT_VARIABLE gfortran_version OUTPUT_STRIP_TRAILING_WHITESPACE)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS wrappers/fortran.sh.in)
    file(READ wrappers/fortran.sh.in language_functions)
    string(CONFIGURE "${language_functions}" language_functions @ONLY)
    set(language_help "\n  --mpif-h=plain, --mpif-h=block-data
        use an mpif.h with no interface blocks; the second has no EXTERNAL either")
    add_compiler_wrapper(mpifort Fortran gfortran TERN_FC fc)
    add_link(bin/mpif90 mpifort)
    add_link(bin/mpif77 mpifort)
endif()
