// What the tests of recovery share. Those of the suite DISABLED_Death lose the rank that $VICTIM names, so each needs
// a job of its own; test_deaths.py starts them.
#pragma once

#include <mpi-ext.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "comm/members.hpp"

namespace test {

inline constexpr int long_count = 100'000;  // of integers: a rendezvous

// A copy of the world whose errors return.
struct Trial : Comm {
    Trial() {
        MPI_Comm_dup(MPI_COMM_WORLD, &handle);
        MPI_Comm_set_errhandler(handle, MPI_ERRORS_RETURN);
    }
    operator MPI_Comm() const { return handle; }
};

// Unlike a barrier, it cannot fail on a slow rank because a quick one has gone on to die or revoke.
inline void meet(MPI_Comm comm) {
    int flag = 1;
    const int error = class_of(MPIX_Comm_agree(comm, &flag));
    EXPECT_TRUE(error == MPI_SUCCESS || error == MPIX_ERR_PROC_FAILED);
}

inline int victim() { return std::atoi(std::getenv("VICTIM")); }

inline Members without(Members members, int lost) {
    std::erase(members, lost);
    return members;
}

inline Members survivors() { return without(sequence(size), victim()); }

// The pause lets the others reach their next call. They must get the same result if it does not.
inline void die() {
    usleep(20'000);
    raise(SIGKILL);
}

// Collective. It returns at once, and the victim dies a little later.
inline void doom(MPI_Comm comm, int doomed = victim()) {
    meet(comm);
    if (rank == doomed) die();
}

inline Members failed_in(MPI_Comm comm) {
    Group failed;
    EXPECT_EQ(MPIX_Comm_get_failed(comm, &failed.handle), MPI_SUCCESS);
    return failed.members();
}

// Collective. It returns when this rank knows of the death.
inline void lose(MPI_Comm comm, int doomed = victim()) {
    doom(comm, doomed);
    while (place_in(failed_in(comm), doomed) == MPI_UNDEFINED) usleep(200);
}

inline int acknowledge(MPI_Comm comm, int count = size) {
    int acknowledged = -1;
    EXPECT_EQ(MPIX_Comm_ack_failed(comm, count, &acknowledged), MPI_SUCCESS);
    return acknowledged;
}

inline bool is_revoked(MPI_Comm comm) {
    int flag = -1;
    EXPECT_EQ(MPIX_Comm_is_revoked(comm, &flag), MPI_SUCCESS);
    return flag;
}

inline int wait_for(MPI_Request& request) { return class_of(MPI_Wait(&request, MPI_STATUS_IGNORE)); }

inline void expect_shrinks_to(MPI_Comm comm, const Members& members) {
    Comm shrunken;
    EXPECT_EQ(MPIX_Comm_shrink(comm, &shrunken.handle), MPI_SUCCESS);
    expect_members(shrunken.handle, members);
}

// The even ranks and the odd ones, and an intercommunicator between them.
struct Sides {
    explicit Sides(MPI_Comm comm) {
        for (int each = 0; each < size; ++each) (each % 2 == rank % 2 ? local : remote).push_back(each);
        MPI_Comm_split(comm, rank % 2, 0, &own.handle);
        MPI_Intercomm_create(own.handle, 0, comm, 1 - rank % 2, 0, &both.handle);
    }

    Members local, remote;
    Comm own, both;
};

}  // namespace test
