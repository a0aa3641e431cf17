// Prints, for each constructor, the bytes that the median rank keeps for a communicator and allocates to make one.
// The job's size must be a multiple of 24.
#include <malloc.h>
#include <mpi.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstdio>
#include <functional>
#include <vector>

namespace {

std::atomic<long> allocated;
int rank, size;

long heap() {
    const struct mallinfo2 info = mallinfo2();
    return static_cast<long>(info.uordblks + info.hblkhd);
}

long median(long own) {
    std::vector<long> all(size);
    MPI_Gather(&own, 1, MPI_LONG, all.data(), 1, MPI_LONG, 0, MPI_COMM_WORLD);
    std::sort(all.begin(), all.end());
    return all[size / 2];
}

// The communicators stay, so that none takes the place of an earlier one.
void measure(const char* name, const std::function<void(MPI_Comm*)>& make) {
    constexpr int warm_ups = 8, count = 16;
    MPI_Comm made;
    for (int each = 0; each < warm_ups; ++each) make(&made);
    long least_allocated = LONG_MAX;
    const long start = heap();
    for (int each = 0; each < count; ++each) {
        const long before = allocated;
        make(&made);
        least_allocated = std::min(least_allocated, allocated - before);
    }
    const long kept = median((heap() - start) / count);
    least_allocated = median(least_allocated);
    if (rank == 0) std::printf("%s %ld %ld\n", name, kept, least_allocated);
}

void measure_split(const char* name, int color, int key) {
    measure(name, [=](MPI_Comm* made) { MPI_Comm_split(MPI_COMM_WORLD, color, key, made); });
}

}  // namespace

extern "C" void* __libc_malloc(std::size_t);
extern "C" [[gnu::visibility("default")]] void* malloc(std::size_t bytes) {
    allocated += static_cast<long>(bytes);
    return __libc_malloc(bytes);
}

int main() {
    MPI_Init(nullptr, nullptr);
    const MPI_Comm world = MPI_COMM_WORLD;
    MPI_Comm_rank(world, &rank);
    MPI_Comm_size(world, &size);

    measure_split("same", 0, 0);
    measure_split("reversed", 0, -rank);
    measure_split("rows", rank / (size / 2), 0);
    measure_split("columns", rank % 2, 0);
    measure_split("blocks", rank / 3 % 2, 0);
    measure_split("transposed", 0, rank % 4);
    measure_split("irregular", 0, rank * rank % 11);
    measure("shared",
            [=](MPI_Comm* made) { MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, made); });

    const int dims[] = {4, 2, size / 8}, periods[] = {1, 1, 1}, remain[] = {1, 0, 1};
    MPI_Comm grid, transposed;
    MPI_Cart_create(world, 3, dims, periods, 1, &grid);
    measure("cart", [&](MPI_Comm* made) { MPI_Cart_create(world, 3, dims, periods, 0, made); });
    measure("cart_reordered", [&](MPI_Comm* made) { MPI_Cart_create(world, 3, dims, periods, 1, made); });
    measure("cart_sub", [&](MPI_Comm* made) { MPI_Cart_sub(grid, remain, made); });

    MPI_Group all;
    MPI_Comm_group(world, &all);
    std::vector<int> pairs;
    for (int each = rank / 2 % 2 * 2; each < size; each += 4) pairs.insert(pairs.end(), {each, each + 1});
    measure("create", [&](MPI_Comm* made) {
        MPI_Group group;
        MPI_Group_incl(all, static_cast<int>(pairs.size()), pairs.data(), &group);
        MPI_Comm_create(world, group, made);
        MPI_Group_free(&group);
    });
    MPI_Group_free(&all);

    MPI_Comm_split(world, 0, rank % 4, &transposed);
    const int one = 1, next = (rank + 1) % size, previous = (rank + size - 1) % size;
    measure("dup", [&](MPI_Comm* made) { MPI_Comm_dup(transposed, made); });
    measure("dist_graph_adjacent", [&](MPI_Comm* made) {
        MPI_Dist_graph_create_adjacent(world, 1, &previous, &one, 1, &next, &one, MPI_INFO_NULL, 1, made);
    });
    measure("dist_graph",
            [&](MPI_Comm* made) { MPI_Dist_graph_create(world, 1, &rank, &one, &next, &one, MPI_INFO_NULL, 1, made); });
    MPI_Finalize();
}
