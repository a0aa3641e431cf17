// Rank 1 prints its process id and stops, as in a debugger, while rank 0 sends it more than TCP can hold.
// The job succeeds once rank 1 is continued.
#include <mpi.h>
#include <signal.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <string>

int main() {
    constexpr int size = 64 << 20;
    MPI_Init(nullptr, nullptr);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    std::string data(size, rank == 0 ? 'x' : ' ');
    if (rank == 0) {
        MPI_Send(data.data(), size, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Request request;
        MPI_Probe(0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Irecv(data.data(), size, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &request);
        int done = 0;
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        std::printf("%d\n", getpid());
        std::fflush(stdout);
        raise(SIGSTOP);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
    return data[0] == 'x' && std::memcmp(data.data(), &data[1], size - 1) == 0 ? 0 : 1;
}
