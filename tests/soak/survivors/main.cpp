// One job of the soak whose ranks die, and which recovers. usage: soak_survivors SEED SECONDS single|threads
//
// One rank, the witness, is spared. It prints "witness PID" when all have started, "beat ROUNDS 0" after each round
// without an error, and "done" after MPI_Finalize. The root of a spawn prints "refused" if no child was started.
#include <malloc.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "peril.hpp"
#include "recovery.hpp"
#include "work.hpp"

namespace soak {
namespace {

enum class Origin { world, shrink, session };  // of the first communicator

struct Job {
    Word seed;
    double seconds;
    bool threads;
    char** arguments;

    Word draw(int purpose) const { return scramble(scramble(seed) + purpose) >> 20; }
    bool spawns() const { return draw(1) % 4 == 0; }
    // It ends when so few are left, which keeps some for deaths in MPI_Finalize.
    int fewest_members() const { return 1 + static_cast<int>(draw(2) % 3); }
    int rarity_of_peril() const { return 1 << draw(3) % 4; }
    Origin origin() const { return static_cast<Origin>(draw(5) % 3); }
    int witness(int size) const { return static_cast<int>(draw(4) % size); }
};

// The job goes on in the same way on all members, whatever each has met on its way here.
void go_on(Round& round, const Job& job, bool is_witness) {
    constexpr int size_after_spawning = 7;
    const double end = MPI_Wtime() + job.seconds;
    round.has_failed |= round.expects_errors;  // if the first communicator is revoked already
    round.expects_errors = true;               // a new member does not know
    for (long rounds = 0;;) {
        const int size = round.size;
        const bool expects_errors = std::exchange(round.expects_errors, false);
        const Accord accord = agree(round, !is_witness || MPI_Wtime() < end);
        if (!accord.all_go_on) return;
        if (accord.all_are_well && accord.has_no_error) {
            if (is_witness) std::printf("beat %ld 0\n", ++rounds);
        } else {
            if (round.one_in(2)) MPIX_Comm_revoke(round.comm);
            shrink(round);
            expect("a death behind an error", round.size < size || expects_errors, true);
            if (job.spawns() && round.size < size_after_spawning && round.one_in(round.size == 1 ? 1 : 2)) {
                replace(round, 1 + round.below(size_after_spawning - round.size), job.arguments[0], job.arguments + 1);
                round.expects_errors = true;
                continue;
            }
            if (!job.spawns() && round.size <= job.fewest_members()) return;
        }
        Word states[] = {round.state, ~round.state};
        if (round.succeeded(MPI_Allreduce(MPI_IN_PLACE, states, 2, MPI_UINT64_T, MPI_BAND, round.comm)))
            expect("digest of all agreements", states[0], ~states[1]);
        work(round, job.threads);
    }
}

// The round keeps the world if a rank has died already.
MPI_Session move_to_session(Round& round) {
    MPI_Session session;
    MPI_Group all;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
    const bool is_made =
        round.succeeded(MPI_Comm_create_from_group(all, "soak", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
    MPI_Group_free(&all);
    if (agree(round).all_are_well)
        round = Round(comm, round.state);
    else if (is_made)
        MPI_Comm_free(&comm);
    return session;
}

void run(const Job& job) {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, job.threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    mallopt(M_PERTURB, 0x5a);  // so that a read of a buffer that was given back shows
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    Round round(MPI_COMM_WORLD, scramble(job.seed));
    MPI_Session session = MPI_SESSION_NULL;
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    const bool is_witness = parent == MPI_COMM_NULL && round.rank == job.witness(round.size);
    if (!is_witness) Peril::begin(job.seed << 32 | getpid(), job.rarity_of_peril());
    if (parent != MPI_COMM_NULL) {
        round = join(parent);
    } else {
        if (is_witness) std::printf("witness %d\n", getpid());
        if (job.origin() == Origin::shrink) shrink(round);
        if (job.origin() == Origin::session) session = move_to_session(round);
    }
    go_on(round, job, is_witness);
    if (round.comm != MPI_COMM_WORLD && round.one_in(2)) MPI_Comm_free(&round.comm);
    {
        const Peril peril(2, 10'000);
        if (session != MPI_SESSION_NULL)
            expect("code of MPI_Session_finalize", MPI_Session_finalize(&session), MPI_SUCCESS);
        expect("code of MPI_Finalize", MPI_Finalize(), MPI_SUCCESS);
    }
    if (is_witness) std::puts("done");
}

}  // namespace
}  // namespace soak

int main(int argc, char** argv) {
    if (argc != 4) return std::fputs("usage: soak_survivors SEED SECONDS single|threads\n", stderr), 2;
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    soak::run({std::strtoull(argv[1], nullptr, 10), std::atof(argv[2]), std::strcmp(argv[3], "threads") == 0, argv});
}
