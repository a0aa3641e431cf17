/* A library that prebuilt programs load, but whose symbols, if they import any, lie elsewhere. */
