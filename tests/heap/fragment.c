/* Leaves large holes between small blocks that stay, and then needs as much memory again in one piece.
 * Prints its peak in MiB, and whether a block of half a MiB and one of 24 MiB came from the heap. */
#include <malloc.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MIB = 1 << 20, HOLES = 48, HOLE = 8 * MIB };

static void* filled(size_t bytes) {
    volatile char* block = malloc(bytes);
    for (size_t at = 0; at < bytes; at += 4096) block[at] = 1;
    return (void*)block;
}

static int comes_from_heap(size_t bytes) {
    const size_t mapped = mallinfo2().hblkhd;
    void* volatile block = malloc(bytes);
    const int from_heap = mallinfo2().hblkhd == mapped;
    free(block);
    return from_heap;
}

/* A step of a program, long enough for the library to look at the heap again. */
static void end_step(void) {
    usleep(100000);
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(void) {
    MPI_Init(NULL, NULL);
    const int medium = comes_from_heap(MIB / 2);
    for (int i = 0; i < 4; ++i) free(filled(40 * MIB));
    end_step();
    const int large = comes_from_heap(24 * MIB);

    void* volatile pins[HOLES];
    for (int i = 0; i < HOLES; ++i) pins[i] = filled(HOLE);
    for (int i = 0; i < HOLES; ++i) pins[i] = realloc(pins[i], 4096);
    end_step();
    free(filled((size_t)HOLES * HOLE));
    for (int i = 0; i < HOLES; ++i) free(pins[i]);

    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld %d %d\n", usage.ru_maxrss / 1024, medium, large);
    MPI_Finalize();
}
