#include "recovery.hpp"

#include <unistd.h>

#include <cstdio>

#include "peril.hpp"

namespace soak {
namespace {

constexpr int well_bit = 1 << most_members, going_bit = well_bit << 1, member_bits = well_bit - 1;
constexpr int status_of_the_stranded = 3;

int lost_members(const Round& round) {
    int bits = 0;
    for (int member = 0; member < round.size; ++member) bits |= round.knows_as_lost(member) << member;
    return bits;
}

// As bits of the round's ranks. They must have kept their order.
int members_of(MPI_Comm part, const Round& round) {
    MPI_Group some, all;
    MPI_Comm_group(part, &some);
    MPI_Comm_group(round.comm, &all);
    int bits = 0, size = 0;
    MPI_Group_size(some, &size);
    for (int place = 0; place < size; ++place) {
        int member = 0;
        MPI_Group_translate_ranks(some, 1, &place, all, &member);
        expect("order of survivors", member >= 0 && bits >> member == 0, true);
        bits |= 1 << member;
    }
    MPI_Group_free(&some);
    MPI_Group_free(&all);
    return bits;
}

void move_to(MPI_Comm comm, Round& round) {
    if (round.comm != MPI_COMM_WORLD) MPI_Comm_free(&round.comm);
    round = Round(comm, round.state);
}

}  // namespace

Accord agree(Round& round, bool goes_on) {
    int flag = (member_bits & ~(1 << round.rank)) | (round.has_failed ? 0 : well_bit) | (goes_on ? going_bit : 0);
    int code = MPI_SUCCESS, acknowledged = 0;
    MPIX_Comm_ack_failed(round.comm, 0, &acknowledged);
    {
        const Peril peril(200);
        MPI_Request request;
        if (round.one_in(2))
            code = MPIX_Comm_agree(round.comm, &flag);
        else if (code = MPIX_Comm_iagree(round.comm, &flag, &request); code == MPI_SUCCESS)
            code = MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    const int uncounted = flag & ((1 << round.size) - 1);
    expect("living members whose votes were not counted", uncounted & ~lost_members(round), 0);
    if (code != MPI_SUCCESS) expect("error of an agreement", class_of(code), MPIX_ERR_PROC_FAILED);
    if (code == MPI_SUCCESS && acknowledged == 0) expect("uncounted members, with no error", uncounted, 0);
    round.state = scramble(round.state + flag) + (code == MPI_SUCCESS);
    return {(flag & well_bit) != 0, (flag & going_bit) != 0, code == MPI_SUCCESS};
}

void shrink(Round& round) {
    const int lost_before = lost_members(round);
    MPI_Comm smaller = MPI_COMM_NULL;
    {
        const Peril peril(15);
        MPI_Request request = MPI_REQUEST_NULL;
        expect("code of a shrink",
               round.one_in(2) ? MPIX_Comm_shrink(round.comm, &smaller)
                               : MPIX_Comm_ishrink(round.comm, &smaller, &request),
               MPI_SUCCESS);
        expect("code of a shrink's request", MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
    }
    const int kept = members_of(smaller, round);
    expect("dead members after a shrink", kept & lost_before, 0);
    expect("members that are kept or dead", kept | lost_members(round), (1 << round.size) - 1);
    round.state = scramble(round.state + kept);
    move_to(smaller, round);
    perhaps_revoke(smaller, round);
}

void perhaps_revoke(MPI_Comm newborn, Round& round) {
    if (!round.one_in(8)) return;
    round.expects_errors = true;
    if (round.below(round.size) == round.rank && newborn != MPI_COMM_NULL) MPIX_Comm_revoke(newborn);
}

// The old members decide among themselves. The last allreduce succeeds only where all have come to it, so that tells a
// new one that it is a member. If it fails, that one cannot know, and dies.
void replace(Round& round, int count, char* program, char** arguments) {
    MPI_Comm children = MPI_COMM_NULL, merged = MPI_COMM_NULL;
    round.revokes = false;
    const int root = round.below(round.size);
    {
        const Peril peril(10, 100'000);
        const int code =
            MPI_Comm_spawn(program, arguments, count, MPI_INFO_NULL, root, round.comm, &children, MPI_ERRCODES_IGNORE);
        const bool is_refused = class_of(code) == MPI_ERR_SPAWN;
        if (is_refused && round.rank == root) std::puts("refused");
        const bool has_spawned = round.succeeded(is_refused ? MPIX_ERR_PROC_FAILED : code);
        perhaps_revoke(has_spawned ? children : MPI_COMM_NULL, round);
        if (has_spawned) {
            round.succeeded(MPI_Intercomm_merge(children, 0, &merged));
            if (round.has_failed) MPIX_Comm_revoke(children);
            MPI_Comm_free(&children);
        }
    }
    const bool has_merged = !round.has_failed;
    if (agree(round).all_are_well) {
        move_to(merged, round);
        Word state = round.state;
        round.succeeded(MPI_Allreduce(MPI_IN_PLACE, &state, 1, MPI_UINT64_T, MPI_BOR, round.comm));
        return;
    }
    if (has_merged) {
        MPIX_Comm_revoke(merged);
        MPI_Comm_free(&merged);
    }
    round.has_failed = true;
}

Round join(MPI_Comm parent) {
    MPI_Comm merged;
    Word state = 0;
    const Peril peril(10);
    MPI_Comm_set_errhandler(parent, MPI_ERRORS_RETURN);
    if (MPI_Intercomm_merge(parent, 1, &merged) != MPI_SUCCESS ||
        MPI_Allreduce(MPI_IN_PLACE, &state, 1, MPI_UINT64_T, MPI_BOR, merged) != MPI_SUCCESS)
        _exit(status_of_the_stranded);
    MPI_Comm_free(&parent);
    return {merged, state};
}

}  // namespace soak
