# A fused multiply-add would round complex products differently from one processor to the next.
target_compile_options(tern_datatype PRIVATE -ffp-contract=off)
