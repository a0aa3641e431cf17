// The steps and messages of agreements and revocations, for every member of a large communicator in one thread.
#include <gtest/gtest.h>

#include <bit>
#include <deque>
#include <numeric>
#include <random>

#include "comm/recovery/agreements.hpp"
#include "comm/recovery/revocation.hpp"

namespace {

using tern::Count;
using namespace tern::recovery;

// A notice takes one step. All members hear of a loss in the same step.
class Crowd {
public:
    struct Cost {
        int steps = 0;     // until no notice is on its way
        int messages = 0;  // that the busiest member has sent and received
    };

    explicit Crowd(int size) : is_lost_(size) {
        for (int own = 0; own < size; ++own) members_.emplace_back(*this, own);
    }

    void lose(const std::vector<int>& dead) {
        for (const int member : dead) is_lost_[member] = true;
        losses_ += std::ssize(dead);
        for_each_survivor([](Member& member) {
            member.agreements.note_losses();
            member.revocation.note_losses();
        });
    }

    // The members die after that many steps; with none, before it begins.
    Cost agree(const std::vector<int>& dead, int steps_before) {
        const Cost cost =
            run(dead, steps_before, [&] { for_each_survivor([](Member& member) { member.agreements.begin({}); }); });
        std::optional<Vote> common;
        int dissenters = 0;
        for_each_survivor([&](Member& member) {
            if (!common) common = member.agreements.outcome_of(0);
            dissenters += !common || member.agreements.outcome_of(0) != common;
        });
        EXPECT_EQ(dissenters, 0);
        return cost;
    }

    // The last member begins it.
    Cost revoke(const std::vector<int>& dead, int steps_before) {
        const Cost cost = run(dead, steps_before, [&] { members_.back().revocation.begin(); });
        int unreached = 0;
        for_each_survivor([&](Member& member) { unreached += !member.revocation.has_begun(); });
        EXPECT_EQ(unreached, 0);
        return cost;
    }

private:
    struct Member final : Members {
        Member(Crowd& all, int own_number) : crowd(all), number(own_number) {}

        int size() const override { return static_cast<int>(crowd.is_lost_.size()); }
        int own() const override { return number; }
        bool is_lost(int member) const override { return crowd.is_lost_[member]; }
        Count losses_known() const override { return crowd.losses_; }
        void send(int member, const Notice& notice) override {
            ++messages;
            crowd.on_their_way_.push_back({number, member, notice});
        }

        Crowd& crowd;
        int number;
        int messages = 0;
        Agreements agreements{*this};
        Revocation revocation{*this};
    };

    struct Letter {
        int from;
        int to;
        Notice notice;
    };

    void for_each_survivor(auto visit) {
        for (Member& member : members_)
            if (!is_lost_[member.number]) visit(member);
    }

    Cost run(const std::vector<int>& dead, int steps_before, auto begin) {
        Cost cost;
        if (steps_before == 0) lose(dead);
        for (begin(); !on_their_way_.empty();) {
            std::ranges::stable_sort(on_their_way_, {}, &Letter::to);  // for this test's cache
            for (const auto& [from, to, notice] : std::exchange(on_their_way_, {})) {
                if (is_lost_[from] || is_lost_[to]) continue;
                Member& member = members_[to];
                ++member.messages;
                notice.kind == Notice::Kind::revoke ? member.revocation.hear(from, notice)
                                                    : member.agreements.hear(from, notice);
            }
            if (++cost.steps == steps_before) lose(dead);
        }
        for_each_survivor([&](Member& member) { cost.messages = std::max(cost.messages, member.messages); });
        return cost;
    }

    std::vector<bool> is_lost_;
    Count losses_ = 0;
    std::deque<Member> members_;
    std::vector<Letter> on_their_way_;
};

constexpr int sizes[] = {7, 100, 1024, 99'968};

int levels_of(int size) { return std::bit_width(static_cast<unsigned>(size)); }

// The root, a node of consecutive ranks, and some anywhere. The last member lives.
std::vector<int> some_deaths(int size, int on_node) {
    std::set<int> dead{0};
    std::minstd_rand chance(size);
    for (int index = 0; index < on_node; ++index) dead.insert(size / 2 + index);
    for (int count = size / 100; count > 0; --count) dead.insert(static_cast<int>(chance() % (size - 1)));
    return {dead.begin(), dead.end()};
}

void report(const char* what, int size, Crowd::Cost cost) {
    std::printf("%s, %d ranks: %d steps, %d messages\n", what, size, cost.steps, cost.messages);
}

}  // namespace

TEST(Recovery, AnAgreementGoesUpAndDownABinaryTree) {
    for (const int size : sizes) {
        const Crowd::Cost cost = Crowd(size).agree({}, 0);
        report("agree", size, cost);
        EXPECT_EQ(cost.steps, 2 * (levels_of(size) - 1));
        EXPECT_EQ(cost.messages, 6);
    }
}

TEST(Recovery, AnAgreementStaysLogarithmicWithLosses) {
    for (const int size : sizes)
        for (const int steps_before : {0, levels_of(size) - 1, levels_of(size)}) {
            const Crowd::Cost cost = Crowd(size).agree(some_deaths(size, std::min(size / 4, 128)), steps_before);
            report("agree with losses", size, cost);
            EXPECT_LE(cost.steps, 2 * levels_of(size) + 2);
            EXPECT_LE(cost.messages, 2 * levels_of(size) + 4);
        }
}

// The new root adopts the children of the whole top of the tree.
TEST(Recovery, AnAgreementTakesNoMoreStepsWithoutTheFirstNode) {
    for (const int size : sizes) {
        std::vector<int> dead(std::min(size / 4, 128));
        std::iota(dead.begin(), dead.end(), 0);
        const Crowd::Cost cost = Crowd(size).agree(dead, 0);
        report("agree without the first node", size, cost);
        EXPECT_LE(cost.steps, 2 * (levels_of(size) - 1));
        EXPECT_LE(cost.messages, 2 * std::ssize(dead) + 4);
    }
}

TEST(Recovery, ARevocationIsLogarithmic) {
    for (const int size : sizes)
        for (const bool has_losses : {false, true}) {
            const std::vector<int> dead = has_losses ? some_deaths(size, std::min(size / 4, 128)) : std::vector<int>();
            const Crowd::Cost cost = Crowd(size).revoke(dead, has_losses ? 2 : 0);
            report(has_losses ? "revoke with losses" : "revoke", size, cost);
            EXPECT_LE(cost.steps, levels_of(size) + 1);
            EXPECT_LE(cost.messages, (has_losses ? 2 + levels_of(128) : 2) * levels_of(size));
        }
}
