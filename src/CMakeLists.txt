# The core, compiled once for all binary interfaces. A layer may include only the layers before it.
set(layers base launch survey datatype gpu transport engine protocol p2p coll comm rma io tool)

find_path(FMT_INCLUDE_DIR fmt/core.h REQUIRED)

add_library(tern_core INTERFACE)
set(below "")
foreach(layer ${layers})
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
    if(NOT sources)
        continue()
    endif()
    add_library(tern_${layer} OBJECT ${sources})
    target_link_libraries(tern_${layer} PUBLIC ${below})
    target_link_libraries(tern_core INTERFACE tern_${layer} $<TARGET_OBJECTS:tern_${layer}>)
    include(${layer}/dependencies.cmake OPTIONAL)
    set(below tern_${layer})
endforeach()

target_include_directories(tern_base PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(tern_base SYSTEM PUBLIC ${FMT_INCLUDE_DIR})
# A fixed separator keeps fmt from linking in the C++ locales.
target_compile_definitions(tern_base PUBLIC TERN_VERSION="${PROJECT_VERSION}" "FMT_STATIC_THOUSANDS_SEPARATOR=','")

# No message passes through these two, and every rank maps them.
foreach(layer launch survey)
    target_compile_options(tern_${layer} PRIVATE $<$<CONFIG:Release>:-Os>)
endforeach()
