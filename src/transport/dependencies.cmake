# Only libfabric's headers: the library itself is loaded when a job needs it.
find_path(FABRIC_INCLUDE_DIR rdma/fabric.h REQUIRED)
target_include_directories(tern_transport SYSTEM PRIVATE ${FABRIC_INCLUDE_DIR})
