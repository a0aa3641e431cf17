// Rank 0 sends a long message to rank 1, which prints the address on which it came by TCP, or "memory".
#include <arpa/inet.h>
#include <linux/tcp.h>
#include <mpi.h>
#include <stdio.h>

static char message[1 << 20];

static const char* carrier(void) {
    for (int file = 0; file < 1024; ++file) {
        struct tcp_info counts;
        struct sockaddr_in own;
        socklen_t length = sizeof counts, own_length = sizeof own;
        if (getsockopt(file, IPPROTO_TCP, TCP_INFO, &counts, &length) == 0 &&
            counts.tcpi_bytes_received >= sizeof message / 2 &&
            getsockname(file, (struct sockaddr*)&own, &own_length) == 0)
            return own.sin_family == AF_INET ? inet_ntoa(own.sin_addr) : "IPv6";
    }
    return "memory";
}

int main(void) {
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) MPI_Send(message, sizeof message, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    if (rank == 1) MPI_Recv(message, sizeof message, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) puts(carrier());
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
