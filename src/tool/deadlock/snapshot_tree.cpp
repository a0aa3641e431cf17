#include "tool/deadlock/snapshot_tree.hpp"

#include <algorithm>

#include "launch/archive.hpp"
#include "launch/job.hpp"
#include "tool/check/held_sends.hpp"

namespace tern::tool {
namespace {

// Each level of the tree adds two short naps to a snapshot.
constexpr int tree_fan_out = 32;

}  // namespace

struct SnapshotTree::Message {
    enum class Kind { question, answer, end_of_holding };

    Kind kind = Kind::question;
    Question question;
    Snapshot snapshot;

    void serialise(auto& archive) {
        archive(kind, question);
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

void SnapshotTree::begin(Question question) {
    stage_ = Stage::asked;
    question_ = question;
}

void SnapshotTree::order_end_of_holding() {
    tell_children({Message::Kind::end_of_holding});
    channel.flush();
    stop_holding_sends();
}

int SnapshotTree::tell_children(const Message& message) {
    const Count first = Count{launch::job().rank} * tree_fan_out + 1;
    const auto children = static_cast<int>(std::clamp<Count>(launch::job().size - first, 0, tree_fan_out));
    for (int child = 0; child < children; ++child)
        channel.send(static_cast<int>(first + child), launch::encode(message));
    return children;
}

std::optional<Snapshot> SnapshotTree::advance(const std::function<Snapshot(Question)>& take_own) {
    if (stage_ == Stage::asked) {
        answers_due_ = tell_children({Message::Kind::question, question_});
        stage_ = Stage::collecting;
    }
    if (stage_ != Stage::collecting || answers_due_ > 0) return {};
    stage_ = Stage::idle;
    Snapshot snapshot = take_own(question_);
    snapshot.add(std::exchange(sum_, {}));
    const int rank = launch::job().rank;
    if (rank == 0) return snapshot;
    channel.send((rank - 1) / tree_fan_out, launch::encode(Message{Message::Kind::answer, {}, std::move(snapshot)}));
    return {};
}

void SnapshotTree::handle(const transport::Packet& packet) {
    const std::optional<std::string> bytes = channel.receive(packet);
    if (!bytes) return;
    Message message = launch::decode<Message>(*bytes);
    switch (message.kind) {
        case Message::Kind::question: return begin(message.question);
        case Message::Kind::end_of_holding: return order_end_of_holding();
        case Message::Kind::answer: --answers_due_; return sum_.add(std::move(message.snapshot));
    }
}

}  // namespace tern::tool
