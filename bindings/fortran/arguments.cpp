#include "fortran/arguments.hpp"

namespace tern::fortran {

int neighbour_count(int comm, Direction direction) {
    const auto handle = to_c<MPI_Comm>(comm);
    int topology = MPI_UNDEFINED;
    int count = 0;
    int rank = 0;
    int sources = 0;
    int weighted = 0;
    PMPI_Topo_test(handle, &topology);
    switch (topology) {
        case MPI_CART: PMPI_Cartdim_get(handle, &count); return 2 * count;
        case MPI_GRAPH:
            PMPI_Comm_rank(handle, &rank);
            PMPI_Graph_neighbors_count(handle, rank, &count);
            return count;
        case MPI_DIST_GRAPH:
            PMPI_Dist_graph_neighbors_count(handle, &sources, &count, &weighted);
            return direction == Direction::in ? sources : count;
        default: return 0;
    }
}

int peer_count(int comm) {
    int inter = 0;
    int count = 0;
    if (PMPI_Comm_test_inter(to_c<MPI_Comm>(comm), &inter) != MPI_SUCCESS) return 0;
    (inter ? PMPI_Comm_remote_size : PMPI_Comm_size)(to_c<MPI_Comm>(comm), &count);
    return count;
}

bool is_root(int root, int comm) {
    int rank = 0;
    return PMPI_Comm_rank(to_c<MPI_Comm>(comm), &rank) == MPI_SUCCESS && rank == root;
}

}  // namespace tern::fortran
