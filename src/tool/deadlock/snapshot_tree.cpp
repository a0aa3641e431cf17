#include "tool/deadlock/snapshot_tree.hpp"

#include <algorithm>

#include "launch/archive.hpp"
#include "launch/job.hpp"
#include "tool/check/held_sends.hpp"
#include "tool/contexts.hpp"

namespace tern::tool {
namespace {

// Each level of the tree adds two short naps to a snapshot.
constexpr int tree_fan_out = 32;

// The live ranks take the tree's places in rising order.
struct Places {
    Count count() const { return launch::job().size - std::ssize(lost); }
    Count own() const {
        return launch::job().rank - (std::ranges::lower_bound(lost, launch::job().rank) - lost.begin());
    }
    int rank_at(Count place) const {
        for (const int rank : lost) place += rank <= place;
        return static_cast<int>(place);
    }

    std::vector<int> lost = lost_ranks();
};

}  // namespace

struct SnapshotTree::Message {
    enum class Kind { question, answer, end_of_holding };

    Kind kind = Kind::question;
    Question question;
    Snapshot snapshot;
    Count losses_known = losses.count();

    void serialise(auto& archive) {
        archive(kind, question, losses_known);
        if (kind == Kind::answer) archive(snapshot);
    }
};

void Snapshot::add(Snapshot other) {
    activity += other.activity;
    packets_in_network += other.packets_in_network;
    meets_other_jobs |= other.meets_other_jobs;
    holds_sends |= other.holds_sends;
    gave_way |= other.gave_way;
    polls |= other.polls;
    if (doubt.empty()) doubt = std::move(other.doubt);
    std::move(other.states.begin(), other.states.end(), std::back_inserter(states));
}

bool SnapshotTree::is_root() { return Places().own() == 0; }

void SnapshotTree::begin(Question question) { take_up(question, losses.count()); }

void SnapshotTree::take_up(Question question, Count losses_known) {
    if (losses_known < losses_) return;
    stage_ = Stage::asked;
    losses_ = losses_known;
    question_ = question;
    sum_ = {};
}

void SnapshotTree::order_end_of_holding() {
    tell_children({Message::Kind::end_of_holding});
    channel.flush();
    stop_holding_sends();
}

int SnapshotTree::tell_children(const Message& message) {
    const Places places;
    const Count first = places.own() * tree_fan_out + 1;
    const auto children = static_cast<int>(std::clamp<Count>(places.count() - first, 0, tree_fan_out));
    for (int child = 0; child < children; ++child) channel.send(places.rank_at(first + child), launch::encode(message));
    return children;
}

std::optional<Snapshot> SnapshotTree::advance(const std::function<Snapshot(Question)>& take_own) {
    if (!under_way()) return {};
    if (stage_ == Stage::asked) {
        answers_due_ = tell_children({Message::Kind::question, question_});
        stage_ = Stage::collecting;
    }
    if (answers_due_ > 0) return {};
    stage_ = Stage::idle;
    Snapshot snapshot = take_own(question_);
    snapshot.add(std::exchange(sum_, {}));
    const Places places;
    if (places.own() == 0) return snapshot;
    channel.send(places.rank_at((places.own() - 1) / tree_fan_out),
                 launch::encode(Message{Message::Kind::answer, {}, std::move(snapshot)}));
    return {};
}

void SnapshotTree::handle(const transport::Packet& packet) {
    const std::optional<std::string> bytes = channel.receive(packet);
    if (!bytes) return;
    Message message = launch::decode<Message>(*bytes);
    switch (message.kind) {
        case Message::Kind::question: return take_up(message.question, message.losses_known);
        case Message::Kind::end_of_holding: return order_end_of_holding();
        case Message::Kind::answer:
            if (message.losses_known != losses_) return;
            --answers_due_;
            return sum_.add(std::move(message.snapshot));
    }
}

}  // namespace tern::tool
