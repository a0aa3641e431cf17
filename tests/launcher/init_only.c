/* Prints the KiB that MPI_Init has written to, and the process's peak of resident KiB. It talks to no other rank. */
#define _GNU_SOURCE
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static long status_field(const char* name) {
    FILE* status = fopen("/proc/self/status", "r");
    char line[256];
    long kib = -1;
    while (kib < 0 && fgets(line, sizeof line, status))
        if (strncmp(line, name, strlen(name)) == 0) kib = atol(line + strlen(name));
    fclose(status);
    if (kib < 0) abort();
    return kib;
}

static long own_kib(void) { return status_field("RssAnon:") + status_field("RssShmem:"); }

int main(void) {
    const long before = own_kib();
    MPI_Init(NULL, NULL);
    printf("%ld %ld\n", own_kib() - before, status_field("VmHWM:"));
    fflush(stdout);
    _exit(0);
}
