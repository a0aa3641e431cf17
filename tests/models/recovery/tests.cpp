// Agreements and revocations, with deaths at every step. The disabled tests take half a minute.
#include <gtest/gtest.h>

#include "search.hpp"

using namespace model;

namespace {

template <class Role>
void expect_right_in_all_orders(const Scene& scene) {
    const Finding finding = try_all_orders<Role>(scene);
    EXPECT_EQ(finding.verdict, "") << finding.story();
    std::printf("%d members, %d deaths, %d agreements: %ld states\n", scene.members, scene.deaths,
                Role::must_act ? scene.agreements : 0, static_cast<long>(finding.states));
}

Scene random_scene(unsigned seed) {
    std::minstd_rand chance(seed * 7919);
    const auto below = [&](int bound) { return static_cast<int>(chance() % bound); };
    const int members = 4 + below(seed % 8 == 0 ? 58 : 12);
    return {members, below(members), 1 + below(10), 1 + below(3), 1 + below(3)};
}

template <class Role>
void expect_right_in_random_orders(unsigned runs) {
    for (unsigned seed = 1; seed <= runs; ++seed) {
        const Finding finding = try_random_order<Role>(random_scene(seed), seed);
        ASSERT_EQ(finding.verdict, "") << "seed " << seed << '\n' << finding.story();
    }
}

}  // namespace

TEST(Agreement, HoldsInAllOrders) {
    for (int members = 1; members <= 4; ++members) expect_right_in_all_orders<Voter>({members, members - 1});
}

TEST(Agreement, HoldsForSeveralInAllOrders) {
    expect_right_in_all_orders<Voter>({.members = 3, .deaths = 2, .agreements = 4});
    expect_right_in_all_orders<Voter>({.members = 3, .deaths = 2, .agreements = 3, .overlap = 2});
}

TEST(Agreement, HoldsInRandomOrders) { expect_right_in_random_orders<Voter>(200); }

TEST(Agreement, DISABLED_HoldsInMoreOrders) {
    expect_right_in_all_orders<Voter>({.members = 5, .deaths = 3});
    expect_right_in_all_orders<Voter>({.members = 4, .deaths = 3, .agreements = 2, .overlap = 2});
    expect_right_in_random_orders<Voter>(5000);
}

TEST(Agreement, FailsWithoutAnyOfItsParts) {
    const auto verdict = [](Fault fault, int members, int agreements = 1) {
        return try_all_orders<Voter>({members, members - 1, agreements, 1, 1, fault}).verdict;
    };
    EXPECT_EQ(verdict(Fault::losses_are_not_noted, 2), "a survivor waits for ever");
    EXPECT_EQ(verdict(Fault::the_dead_are_heard, 3), "outcomes differ");
    EXPECT_EQ(verdict(Fault::decisions_are_not_handed_on, 3), "a survivor waits for ever");
    EXPECT_EQ(verdict(Fault::late_reports_get_no_answer, 3), "a survivor waits for ever");
    EXPECT_EQ(verdict(Fault::losses_are_not_counted, 2), "a missing vote is not explained");
    EXPECT_EQ(verdict(Fault::nothing_is_forgotten, 2, 5), "memory grows");
    EXPECT_EQ(verdict(Fault::all_is_forgotten, 3, 2), "outcomes differ");
}

TEST(Revocation, ReachesAllInAllOrders) {
    for (int members = 1; members <= 4; ++members)
        expect_right_in_all_orders<Revoker>(
            {.members = members, .deaths = members - 1, .revokers = members < 4 ? 3 : 1});
}

TEST(Revocation, DISABLED_ReachesAllInMoreOrders) {
    expect_right_in_all_orders<Revoker>({.members = 4, .deaths = 3, .revokers = 4});
    expect_right_in_random_orders<Revoker>(5000);
}

TEST(Revocation, ReachesAllInRandomOrders) { expect_right_in_random_orders<Revoker>(200); }

TEST(Revocation, FailsWithoutAnyOfItsParts) {
    for (const Fault fault :
         {Fault::losses_are_not_noted, Fault::the_unaware_are_silent, Fault::early_revocations_stay_put})
        EXPECT_EQ(try_all_orders<Revoker>({.members = 4, .deaths = 1, .fault = fault}).verdict,
                  "a survivor never hears");
}
