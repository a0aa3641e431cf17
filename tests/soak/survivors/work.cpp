#include "work.hpp"

#include <unistd.h>

#include <thread>

#include "peril.hpp"
#include "recovery.hpp"

namespace soak {
namespace {

void do_several_things(Round& round) {
    constexpr decltype(&run_collective) activities[] = {exchange_messages, exchange_blocking, run_collective,
                                                        run_collective, use_window};
    round.revokes = !round.one_in(3);
    for (int turns = 1 + round.below(3); turns > 0; --turns) {
        // Long enough that the others sleep.
        const int latecomer = round.below(30 * round.size), delay = round.below(8000);
        if (latecomer == round.rank) usleep(delay);
        const Peril peril(200);
        activities[round.below(std::size(activities))](round);
    }
}

int duplicate_without_blocking(MPI_Comm comm, MPI_Comm* copy) {
    MPI_Request request;
    const int code = MPI_Comm_idup(comm, copy, &request);
    return code != MPI_SUCCESS ? code : MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int create_for_parity(Round& round, MPI_Comm* part) {
    MPI_Group all, some;
    int range[1][3] = {{round.rank % 2, round.size - 1, 2}};
    MPI_Comm_group(round.comm, &all);
    MPI_Group_range_incl(all, 1, range, &some);
    const int code =
        round.one_in(2) ? MPI_Comm_create_group(round.comm, some, 0, part) : MPI_Comm_create(round.comm, some, part);
    MPI_Group_free(&some);
    MPI_Group_free(&all);
    return code;
}

int make_ring(Round& round, MPI_Comm* ring) {
    const int periodic = 1;
    return MPI_Cart_create(round.comm, 1, &round.size, &periodic, 1, ring);
}

// A constructor may fail on some members alone, so nobody uses its result before they have agreed. Null if it failed.
template <class Constructor>
MPI_Comm construct(Round& round, Constructor constructor) {
    MPI_Comm comm = MPI_COMM_NULL;
    bool is_made = false;
    {
        const Peril peril(30);
        is_made = round.succeeded(constructor(&comm));
    }
    perhaps_revoke(is_made ? comm : MPI_COMM_NULL, round);
    if (agree(round).all_are_well) return comm;
    round.has_failed = true;
    if (is_made) MPI_Comm_free(&comm);
    return MPI_COMM_NULL;
}

MPI_Comm rejoin_halves(Round& round) {
    MPI_Comm half = construct(round, [&](MPI_Comm* made) { return create_for_parity(round, made); });
    if (half == MPI_COMM_NULL) return half;
    MPI_Comm both = construct(
        round, [&](MPI_Comm* made) { return MPI_Intercomm_create(half, 0, round.comm, 1 - round.rank % 2, 0, made); });
    MPI_Comm_free(&half);
    if (both == MPI_COMM_NULL) return both;
    MPI_Comm merged = construct(round, [&](MPI_Comm* made) { return MPI_Intercomm_merge(both, round.rank % 2, made); });
    MPI_Comm_free(&both);
    return merged;
}

MPI_Comm derive(Round& round) {
    const int kind = round.below(7), colour = static_cast<int>(scramble(round.draw() + round.rank) >> 63);
    if (kind == 0 && round.size > 1) return rejoin_halves(round);
    return construct(round, [&](MPI_Comm* made) {
        switch (kind) {
            case 1: return MPI_Comm_split(round.comm, colour, -round.rank, made);
            case 2: return MPI_Comm_split_type(round.comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, made);
            case 3: return create_for_parity(round, made);
            case 4: return make_ring(round, made);
            case 5: return duplicate_without_blocking(round.comm, made);
            default: return MPI_Comm_dup(round.comm, made);
        }
    });
}

// A part may recover by itself, or be freed as it is.
void work_in_part(Round& part) {
    do_several_things(part);
    const bool has_failed = part.has_failed;
    if (part.one_in(2) && !agree(part).all_are_well) {
        shrink(part);
        do_several_things(part);
    }
    part.has_failed = has_failed;
    MPI_Comm_free(&part.comm);
}

void work_in_parts(Round& round, int count) {
    std::vector<Round> parts;
    for (; count > 0; --count)
        if (MPI_Comm comm = derive(round); comm != MPI_COMM_NULL) parts.emplace_back(comm, round.draw());
    {
        std::vector<std::jthread> threads;
        for (std::size_t index = 1; index < parts.size(); ++index)
            threads.emplace_back(work_in_part, std::ref(parts[index]));
        if (!parts.empty()) work_in_part(parts[0]);
    }
    for (const Round& part : parts) round.has_failed |= part.has_failed;
}

void revoke_amid_work(Round& round) {
    const int revoker = round.below(round.size), delay = round.length(11);
    std::jthread thread;
    if (revoker == round.rank)
        thread = std::jthread([delay, comm = round.comm] {
            usleep(delay);
            const Peril peril(5, 100);
            MPIX_Comm_revoke(comm);
        });
    do_several_things(round);
    round.has_failed = round.expects_errors = true;
}

}  // namespace

void work(Round& round, bool threads) {
    const int choice = round.below(8);
    round.revokes = round.one_in(2);
    if (choice == 0 && threads) return revoke_amid_work(round);
    if (choice < 4)
        work_in_parts(round, threads ? choice : 1);
    else
        do_several_things(round);
}

}  // namespace soak
