#include "forms.hpp"

namespace test {
namespace {

int draw_root(Random& random, MPI_Comm comm, bool inter, bool in_first_group) {
    int own_rank = 0, own_size = 0, remote_size = 0;
    MPI_Comm_rank(comm, &own_rank);
    MPI_Comm_size(comm, &own_size);
    const int draw = random.between(0, 9999);
    if (!inter) return draw % own_size;
    MPI_Comm_remote_size(comm, &remote_size);
    if (random.one_in(2) == in_first_group) return draw % remote_size;
    return draw % own_size == own_rank ? MPI_ROOT : MPI_PROC_NULL;
}

bool in_first_group() { return rank % 3 == 0; }

void run_trial(MPI_Comm comm, Form form, int count, int seed, const std::function<void(const Trial&)>& body) {
    SCOPED_TRACE("count " + std::to_string(count) + ", seed " + std::to_string(seed));
    Random common(seed), own(seed * 1000 + rank);
    int inter = 0, own_rank = 0, own_size = 0;
    MPI_Comm_test_inter(comm, &inter);
    MPI_Comm_rank(comm, &own_rank);
    MPI_Comm_size(comm, &own_size);
    int peers = own_size;
    if (inter) MPI_Comm_remote_size(comm, &peers);
    const Spacing same(common.one_in(3));
    body({.comm = comm,
          .form = form,
          .count = count,
          .seed = seed,
          .inter = inter != 0,
          .in_place = common.one_in(2) && !inter,
          .varying = seed % 2 == 1,
          .scattered = own.one_in(2),
          .rank = own_rank,
          .size = own_size,
          .peers = peers,
          .root = draw_root(common, comm, inter, in_first_group()),
          .out = Spacing(own.one_in(3)),
          .in = Spacing(own.one_in(3)),
          .same = same});
}

}  // namespace

void for_each_trial(const Ints& counts, const std::function<void(const Trial&)>& body) {
    constexpr int large_count = 1000, many_ranks = 32;
    MPI_Comm shuffled, half, between = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, size > 4 && rank == 2, rank % 2 * size - rank, &shuffled);
    MPI_Comm_split(MPI_COMM_WORLD, in_first_group(), rank, &half);
    if (size > 1) MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, in_first_group() ? 1 : 0, 0, &between);

    int seed = 0;
    for (const int count : counts) {
        if (size > many_ranks && count >= large_count) break;
        for (int trial = 0; trial < (count < large_count ? 12 : 2); ++trial) {
            ++seed;
            const Form form = forms[(count < large_count ? trial / 2 : seed) % 6];
            run_trial(seed % 3 ? MPI_COMM_WORLD : shuffled, form, count, seed, body);
            if (size > 1 && (trial + count) % 4 < 2 && count < 50 * large_count)
                run_trial(between, form, count, seed, body);
        }
    }
    for (MPI_Comm comm : {shuffled, half, between})
        if (comm != MPI_COMM_NULL) MPI_Comm_free(&comm);
}

}  // namespace test
