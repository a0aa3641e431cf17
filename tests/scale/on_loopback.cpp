// Prints the bytes that the kernel counts on loopback for each call. usage: on_loopback [CALL BYTES]...
#include <mpi.h>

#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

static long loopback_bytes() {
    MPI_Barrier(MPI_COMM_WORLD);
    std::ifstream table("/proc/net/dev");
    long bytes = -1;
    for (std::string word; table >> word;)
        if (word == "lo:") table >> bytes;
    MPI_Barrier(MPI_COMM_WORLD);
    return bytes;
}

int main(int argc, char** argv) {
    int rank = 0, size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 1; i + 1 < argc; i += 2) {
        const std::string name = argv[i];
        const int count = std::stoi(argv[i + 1]) / 4;
        std::vector<int> in(std::size_t{1} * count * size), out(in.size());
        const auto call = [&] {
            if (name == "bcast") MPI_Bcast(in.data(), count, MPI_INT, 0, MPI_COMM_WORLD);
            if (name == "allreduce") MPI_Allreduce(in.data(), out.data(), count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
            if (name == "allgather")
                MPI_Allgather(in.data(), count, MPI_INT, out.data(), count, MPI_INT, MPI_COMM_WORLD);
            if (name == "reduce_scatter_block")
                MPI_Reduce_scatter_block(in.data(), out.data(), count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        };
        call();  // connects
        const long before = loopback_bytes();
        call();
        const long after = loopback_bytes();
        if (rank == 0) std::printf("%ld\n", after - before);
    }
    return MPI_Finalize();
}
