// Seven ranks of an uncrowded machine broadcast along a tree in which rank 2 is the child of rank 1.
#include "support/outside.hpp"

using namespace test;

// Rank 1 comes last, so only a rank that the root has woken can wake rank 2 before that. Naps also end by themselves,
// so not every round shows it.
TEST(LateRoot, HasAllSleepersWokenAtOnce) {
    const std::vector sleepers{process_of(2), process_of(3), process_of(5)};
    const auto await_sleep = [&](std::size_t count) {
        usleep(20000);
        for (std::size_t i = 0; i < count; ++i) compute_until([&] { return state_of(sleepers[i]) == 'S'; });
    };
    constexpr int enough = 3, most_rounds = 30;
    int woken_early = 0;
    for (int round = 0; round < most_rounds && woken_early < enough; ++round) {
        const Signpost stage;
        const Variable wakeups("wakeups");
        if (rank > 1) stage.advance();
        if (rank <= 1) stage.await(rank == 0 ? 5 : 10), await_sleep(rank == 0 ? 3 : 1);
        int value = rank == 0 ? round : -1;
        MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
        EXPECT_EQ(value, round);
        woken_early += wakeups.value() > 1;
        stage.advance();
        stage.await(12);
        MPI_Bcast(&woken_early, 1, MPI_INT, 2, MPI_COMM_WORLD);
    }
    EXPECT_EQ(woken_early, enough);
}
