// Agreeing, shrinking and acknowledging.
#include <thread>

#include "survival/trial.hpp"

namespace test {
namespace {

// Each rank clears a bit of its own.
int bits_without(const Members& members) {
    int bits = -1;
    for (const int each : members) bits &= ~(1 << each);
    return bits;
}

void expect_agreement(MPI_Comm comm, const Members& contributors, int error) {
    int flag = bits_without({rank}), later = flag;
    MPI_Request request;
    EXPECT_EQ(MPIX_Comm_iagree(comm, &later, &request), MPI_SUCCESS);
    EXPECT_ERROR(MPIX_Comm_agree(comm, &flag), error);
    EXPECT_EQ(wait_for(request), error);
    EXPECT_EQ(flag, bits_without(contributors));
    EXPECT_EQ(later, flag);
}

Members acknowledged_in(MPI_Comm comm) {
    Group group;
    EXPECT_EQ(MPIX_Comm_failure_get_acked(comm, &group.handle), MPI_SUCCESS);
    return group.members();
}

int tolerates_failures() {
    int *value = nullptr, found = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPIX_FT, &value, &found);
    return found ? *value : -1;
}

TEST(Agreement, CombinesAllFlagsEvenWhenRevoked) {
    const Trial comm;
    expect_agreement(comm, sequence(size), MPI_SUCCESS);
    if (rank == 0) MPIX_Comm_revoke(comm);
    expect_agreement(comm, sequence(size), MPI_SUCCESS);
    expect_agreement(MPI_COMM_SELF, {rank}, MPI_SUCCESS);
}

TEST(Agreement, GivesEachGroupTheOthersFlags) {
    NEEDS_RANKS(2);
    const Sides sides(MPI_COMM_WORLD);
    expect_agreement(sides.both.handle, sides.remote, MPI_SUCCESS);
}

TEST(Agreement, ManyMayBePendingWhileTheCommunicatorIsFreed) {
    Trial comm;
    std::vector<int> flags = sequence(30);
    std::vector<MPI_Request> requests(flags.size() + 1);
    Comm shrunken;
    for (std::size_t each = 0; each < flags.size(); ++each) MPIX_Comm_iagree(comm, &flags[each], &requests[each]);
    MPIX_Comm_ishrink(comm, &shrunken.handle, &requests.back());
    MPI_Comm_free(&comm.handle);
    std::reverse(requests.begin(), requests.end());
    for (MPI_Request& each : requests) EXPECT_EQ(wait_for(each), MPI_SUCCESS);
    EXPECT_EQ(flags, sequence(30));
    expect_members(shrunken.handle, sequence(size));
}

TEST(Agreement, AShrunkenCommunicatorHasTheErrorHandlerButNoAttributeOrRevocation) {
    const Trial comm;
    int keyval = 0, found = 1;
    void* value = nullptr;
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &keyval, nullptr);
    MPI_Comm_set_attr(comm, keyval, &found);
    MPIX_Comm_revoke(comm);
    Comm shrunken;
    MPIX_Comm_shrink(comm, &shrunken.handle);
    MPI_Comm_get_attr(shrunken.handle, keyval, &value, &found);
    EXPECT_FALSE(found);
    EXPECT_FALSE(is_revoked(shrunken.handle));
    EXPECT_ERROR(MPI_Send(nullptr, 0, MPI_INT, size, 0, shrunken.handle), MPI_ERR_RANK);
    EXPECT_EQ(compare(comm, shrunken.handle), MPI_CONGRUENT);
    MPI_Comm_free_keyval(&keyval);
}

TEST(Agreement, NothingHasFailedAtFirst) {
    const Trial comm;
    EXPECT_EQ(tolerates_failures(), std::getenv("TOLERANT") != nullptr);
    EXPECT_EQ(MPIX_Comm_failure_ack(comm), MPI_SUCCESS);
    EXPECT_EQ(acknowledge(comm), 0);
    EXPECT_EQ(failed_in(comm), Members());
    EXPECT_EQ(acknowledged_in(comm), Members());
}

TEST(Agreement, BadArgumentsAreNamed) {
    const ReturnErrors scope;
    int number = 0;
    EXPECT_ERROR(MPIX_Comm_revoke(MPI_COMM_NULL), MPI_ERR_COMM);
    EXPECT_ERROR(MPIX_Comm_agree(MPI_COMM_WORLD, nullptr), MPI_ERR_ARG);
    EXPECT_ERROR(MPIX_Comm_iagree(MPI_COMM_WORLD, &number, nullptr), MPI_ERR_ARG);
    EXPECT_ERROR(MPIX_Comm_shrink(MPI_COMM_WORLD, nullptr), MPI_ERR_ARG);
    EXPECT_ERROR(MPIX_Comm_ack_failed(MPI_COMM_WORLD, -1, &number), MPI_ERR_ARG);
    expect_agreement(MPI_COMM_WORLD, sequence(size), MPI_SUCCESS);
}

TEST(Agreement, TheErrorClassesAreTheirOwn) {
    int added = 0;
    MPI_Add_error_class(&added);
    for (const int each : {MPIX_ERR_PROC_FAILED, MPIX_ERR_PROC_FAILED_PENDING, MPIX_ERR_REVOKED}) {
        EXPECT_EQ(class_of(each), each);
        EXPECT_LE(each, MPI_ERR_LASTCODE);
        EXPECT_NE(each, added);
        EXPECT_NE(text_of(each).find(each == MPIX_ERR_REVOKED ? "revoked" : "has failed"), std::string::npos);
    }
    MPI_Remove_error_class(added);
}

TEST(DISABLED_Death, FailsAgreementsUntilAllHaveAcknowledgedIt) {
    const Trial comm;
    EXPECT_EQ(tolerates_failures(), 1);
    doom(comm);
    expect_agreement(comm, survivors(), MPIX_ERR_PROC_FAILED);
    EXPECT_EQ(failed_in(comm), Members{victim()});
    if (rank != survivors().back()) acknowledge(comm);
    expect_agreement(comm, survivors(), MPIX_ERR_PROC_FAILED);
    MPIX_Comm_failure_ack(comm);
    expect_agreement(comm, survivors(), MPI_SUCCESS);
    EXPECT_ERROR(MPI_Barrier(comm), MPIX_ERR_PROC_FAILED);
    meet(comm);
    MPIX_Comm_revoke(comm);
    expect_agreement(comm, survivors(), MPI_SUCCESS);
    expect_shrinks_to(comm, survivors());
    expect_shrinks_to(MPI_COMM_WORLD, survivors());
}

TEST(DISABLED_Death, IsAcknowledgedInOrderAndForOneCommunicator) {
    const Trial comm, other;
    const int second = survivors().front();
    lose(comm);
    EXPECT_EQ(acknowledge(comm, 0), 0);
    EXPECT_EQ(acknowledged_in(comm), Members());
    lose(comm, second);
    EXPECT_EQ(failed_in(comm), (Members{victim(), second}));
    EXPECT_EQ(acknowledge(comm, 1), 1);
    EXPECT_EQ(acknowledge(comm, 0), 1);
    EXPECT_EQ(acknowledged_in(comm), Members{victim()});
    const Members left = without(survivors(), second);
    expect_agreement(comm, left, MPIX_ERR_PROC_FAILED);
    EXPECT_EQ(acknowledge(comm), 2);
    expect_agreement(comm, left, MPI_SUCCESS);
    EXPECT_EQ(acknowledge(other, 0), 0);
    expect_agreement(other, left, MPIX_ERR_PROC_FAILED);
    EXPECT_EQ(failed_in(MPI_COMM_SELF), Members());
}

TEST(DISABLED_Death, OfAllButOneLeavesACommunicatorOfOne) {
    Trial comm;
    Members left = sequence(size);
    for (int doomed = victim(); left.size() > 1; doomed = left[left.size() / 2]) {
        doom(comm, doomed);
        left = without(left, doomed);
        MPI_Comm shrunken;
        MPI_Request request;
        MPIX_Comm_ishrink(comm, &shrunken, &request);
        EXPECT_EQ(wait_for(request), MPI_SUCCESS);
        MPI_Comm_free(&comm.handle);
        expect_members(comm.handle = shrunken, left);
    }
}

TEST(DISABLED_Death, IsSeenByBothGroupsOfAnIntercommunicator) {
    const Trial comm;
    const Sides sides(comm);
    const MPI_Comm both = sides.both.handle;
    const Members local = without(sides.local, victim()), remote = without(sides.remote, victim());
    doom(comm);
    Comm made;
    EXPECT_ERROR(MPI_Intercomm_merge(both, 0, &made.handle), MPIX_ERR_PROC_FAILED);
    EXPECT_ERROR(MPI_Barrier(both), MPIX_ERR_PROC_FAILED);
    EXPECT_ERROR(MPI_Comm_dup(both, &made.handle), MPIX_ERR_PROC_FAILED);
    EXPECT_ERROR(MPI_Comm_split(both, 0, 0, &made.handle), MPIX_ERR_PROC_FAILED);
    expect_agreement(both, remote, MPIX_ERR_PROC_FAILED);
    EXPECT_EQ(failed_in(both), Members{victim()});
    EXPECT_EQ(acknowledge(both), 1);
    expect_agreement(both, remote, MPI_SUCCESS);
    if (local == sides.local) expect_members(sides.own.handle, local);
    EXPECT_EQ(MPIX_Comm_shrink(both, &made.handle), MPI_SUCCESS);
    expect_sides(made.handle, local, remote);
}

TEST(DISABLED_Death, OfAWholeRemoteGroupLeavesARevokedIntercommunicator) {
    const Trial comm;
    Comm own, both, shrunken, made;
    const bool is_alone = rank == victim();
    MPI_Comm_split(comm, is_alone, 0, &own.handle);
    MPI_Intercomm_create(own.handle, 0, comm, is_alone ? survivors()[0] : victim(), 0, &both.handle);
    doom(comm);
    EXPECT_EQ(MPIX_Comm_shrink(both.handle, &shrunken.handle), MPI_SUCCESS);
    int remote_size = -1;
    MPI_Comm_remote_size(shrunken.handle, &remote_size);
    EXPECT_EQ(remote_size, 0);
    EXPECT_EQ(Group(shrunken.handle).members(), survivors());
    EXPECT_ERROR(MPI_Barrier(shrunken.handle), MPIX_ERR_REVOKED);
    EXPECT_ERROR(MPI_Intercomm_merge(shrunken.handle, 0, &made.handle), MPIX_ERR_REVOKED);
    expect_agreement(shrunken.handle, {}, MPI_SUCCESS);
    EXPECT_EQ(MPI_Comm_disconnect(&shrunken.handle), MPI_SUCCESS);
}

TEST(DISABLED_Death, IsSurvivedByThreadsThatEachRecoverOnTheirOwn) {
    const Trial comms[4];
    meet(comms[0]);
    std::vector<std::jthread> threads;
    for (const Trial& comm : comms) {
        threads.emplace_back([&] {
            int sum = 0, code = MPI_SUCCESS;
            while ((code = MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm)) == MPI_SUCCESS)
                EXPECT_EQ(sum, size * (size - 1) / 2);
            EXPECT_TRUE(class_of(code) == MPIX_ERR_PROC_FAILED || class_of(code) == MPIX_ERR_REVOKED);
            MPIX_Comm_revoke(comm);
            expect_shrinks_to(comm, survivors());
        });
    }
    if (rank == victim()) die();
}

}  // namespace
}  // namespace test
