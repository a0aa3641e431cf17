# In a unity build g++ takes every source for a header, and then objects to file-local types in a coroutine's frame.
target_compile_options(tern_io PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
