#include "ranks.c"
