# Only the header: the library is loaded when a program asks about the hardware.
find_path(HWLOC_INCLUDE_DIR hwloc.h REQUIRED)
target_include_directories(tern_comm SYSTEM PRIVATE ${HWLOC_INCLUDE_DIR})
