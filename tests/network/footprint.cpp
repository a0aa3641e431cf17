// Prints the memory that ranks take as they meet more of their job, and fails if rank 0 takes more than its share.
#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

namespace {

// What the process has written to. The code of libraries, which a machine's ranks share, is left out.
long own_kib() {
    std::ifstream status("/proc/self/status");
    long total = 0;
    for (std::string line; std::getline(status, line);)
        if (line.starts_with("RssAnon:") || line.starts_with("RssShmem:"))
            total += std::stol(line.substr(line.find(':') + 1));
    return total;
}

bool report(const char* stage, long kib, int rank, int size) {
    constexpr long leeway_kib = 1024;
    std::vector<long> all(size);
    MPI_Gather(&kib, 1, MPI_LONG, all.data(), 1, MPI_LONG, 0, MPI_COMM_WORLD);
    if (rank != 0) return true;
    std::sort(all.begin(), all.end());
    std::printf("%-12s rank 0: %ld KiB, median: %ld KiB, most: %ld KiB\n", stage, kib, all[size / 2], all.back());
    return kib <= all[size / 2] + leeway_kib;
}

}  // namespace

int main() {
    own_kib();
    const long before = own_kib();
    MPI_Init(nullptr, nullptr);
    const long started = own_kib() - before;
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    std::vector<MPI_Comm> duplicates(10);
    for (MPI_Comm& duplicate : duplicates) {
        int sum = 1;
        MPI_Comm_dup(MPI_COMM_WORLD, &duplicate);
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, duplicate);
    }
    const long reduced = own_kib() - before;
    MPI_Barrier(MPI_COMM_WORLD);

    for (int step = 1; step < size; ++step)
        MPI_Sendrecv(nullptr, 0, MPI_INT, (rank + step) % size, 0, nullptr, 0, MPI_INT, (rank + size - step) % size, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    const long connected = own_kib() - before;

    bool fair = report("MPI_Init", started, rank, size);
    fair &= report("collectives", reduced, rank, size);
    fair &= report("all pairs", connected, rank, size);
    for (MPI_Comm& duplicate : duplicates) MPI_Comm_free(&duplicate);
    MPI_Finalize();
    return fair ? 0 : 1;
}
