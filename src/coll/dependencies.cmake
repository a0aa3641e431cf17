# In a unity build g++ takes each source for a header, and warns of the local types in its coroutines' frames.
target_compile_options(tern_coll PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
