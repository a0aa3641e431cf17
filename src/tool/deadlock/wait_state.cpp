#include "tool/deadlock/wait_state.hpp"

#include <algorithm>

#include "coll/history.hpp"
#include "protocol/receiving.hpp"
#include "rma/window.hpp"
#include "tool/check/held_sends.hpp"
#include "tool/contexts.hpp"
#include "tool/deadlock/poller.hpp"

namespace tern::tool {
namespace {

using survey::Item;

constexpr std::size_t most_awaited_items = 4;
constexpr std::size_t most_held_locks = 8;
constexpr std::size_t most_unreceived_items = 2;
constexpr std::size_t most_awaited_ranks = 32;

class WaitDescriber {
public:
    WaitDescriber(const char* procedure, const Envelope* subject)
        : subject_(subject), state_{.rank = this_process().rank, .call = procedure} {}

    survey::RankState describe(const void* thread) && {
        if (!add_window_wait(thread)) add_awaited_transfers();
        name_collective();
        add_held_locks();
        add_unreceived_messages();
        return std::move(state_);
    }

private:
    void add_awaited_transfers() {
        const Request* awaited = nullptr;
        Request::for_each(
            [&](const Request& request) { awaited = &request.envelope == subject_ ? &request : awaited; });
        if (subject_ && !awaited) return add(contexts_.item_of(Item::Kind::receive, *subject_), channel_of(*subject_));
        Request::for_each([&](const Request& request) {
            if (holds_up(request, awaited)) add_transfer(request);
        });
        // An agreement has no transfers.
        const auto* context = awaited ? dynamic_cast<const Context*>(awaited->target.get()) : nullptr;
        if (context && awaited->phase == Phase::running && state_.context.empty() && state_.items.empty())
            state_.context = contexts_.name_of({context->id(), any_source, any_tag});
    }

    // A request that is no transfer itself, such as a nonblocking collective, stands for those on its context.
    bool holds_up(const Request& request, const Request* awaited) const {
        if (!is_pending_send(request) && !is_pending_receive(request)) return false;
        if (state_.call == "MPI_Waitall" || is_poll(state_.call.c_str())) return true;
        const bool waits_for_programs = state_.call.starts_with("MPI_Wait") || state_.call.ends_with("_detach") ||
                                        state_.call.ends_with("_buffer") || state_.call == "MPI_Buffer_flush";
        if (!awaited) return waits_for_programs || channel_of(request.envelope) != Channel::user;
        if (awaited->phase != Phase::running) return &request == awaited;
        const auto* context = dynamic_cast<const Context*>(awaited->target.get());
        return context && context->id() == context_id_of(request.envelope) && request.observer;
    }

    void add_transfer(const Request& request) {
        const Envelope& envelope = request.envelope;
        if (channel_of(envelope) == Channel::collective || channel_of(envelope) == Channel::local)
            collective_ = envelope;
        if (is_pending_receive(request))
            return add(contexts_.item_of(Item::Kind::receive, envelope), channel_of(envelope));
        Item item = contexts_.item_of_send(envelope, request.peer->process, request.length);
        if (is_held(envelope, request.note)) item.kind = Item::Kind::held_send;
        add(std::move(item), channel_of(envelope));
    }

    // Ranks that wait in calls of one name may differ in the root, or have left out a call.
    void name_collective() {
        const coll::History* history = collective_ ? coll::History::find(context_id_of(*collective_)) : nullptr;
        const std::optional<coll::Signature> call = history ? history->recall(collective_->tag) : std::nullopt;
        if (!call || call->form == coll::Form::internal) return;
        const std::string words = coll::describe(*call);
        if (state_.call.starts_with("MPI_Wait") || state_.call.starts_with("MPI_Test"))
            state_.call += " for " + words;
        else if (call->root != coll::Signature::unspecified && words.starts_with(state_.call))
            state_.call = words;
    }

    // The library's own messages would mean nothing to the program, so only their context is named.
    void add(Item item, Channel channel) {
        if (item.job_rank != survey::no_rank && state_.waits_for.size() < most_awaited_ranks)
            state_.waits_for.push_back(item.job_rank);
        if (channel != Channel::user) {
            state_.context = item.context;
        } else if (state_.items.size() < most_awaited_items) {
            state_.items.push_back(std::move(item));
        } else {
            ++state_.items_left_out;
        }
    }

    Item item_of_lock(Item::Kind kind, const Window& window, int target, const Claim& claim) const {
        Item item = contexts_.item_of(kind, {window.id(), target, any_tag});
        item.lock = {window.id(), claim.begin, claim.end, claim.type == LockType::exclusive};
        return item;
    }

    bool add_window_wait(const void* thread) {
        const WindowWait* wait = WindowWait::all.first();
        while (wait && wait->thread != thread) wait = List<WindowWait>::after(*wait);
        if (!wait) return false;
        if (wait->lock)
            state_.items.push_back(item_of_lock(Item::Kind::wanted_lock, wait->window, wait->rank, *wait->lock));
        else
            add(contexts_.item_of(Item::Kind::answer, {wait->window.id(), wait->rank, any_tag}), Channel::user);
        return true;
    }

    void add_held_locks() {
        std::size_t count = 0;
        const auto add_held = [&](const Window& window, int target, const Claim& claim) {
            if (++count <= most_held_locks)
                state_.items.push_back(item_of_lock(Item::Kind::held_lock, window, target, claim));
            else
                ++state_.items_left_out;
        };
        Window::for_each([&](const Window& window) {
            for (const Target& target : window.targets.known())
                for (const Hold& hold : target.holds)
                    if (hold.granted && !window.has_failed()) add_held(window, target.rank, hold.claim);
        });
        // These can be many, so they come last, and among them those of this machine.
        Window::for_each([&](const Window& window) {
            constexpr Claim shared = Claim::whole(LockType::shared);
            if (window.has_failed()) return;
            if (!window.spans_machines() && std::ssize(window.locked_for_all) == window.size())
                return add_held(window, any_source, shared);
            std::for_each(window.locked_for_all.rbegin(), window.locked_for_all.rend(),
                          [&](int rank) { add_held(window, rank, shared); });
        });
    }

    // These often show the wrong tag or communicator.
    void add_unreceived_messages() {
        std::size_t count = 0;
        engine.for_each_unexpected([&](const Message& message) {
            if (channel_of(message.envelope) != Channel::user) return;
            if (++count <= most_unreceived_items)
                state_.items.push_back(contexts_.item_of(message));
            else
                ++state_.items_left_out;
        });
    }

    const Envelope* subject_;
    std::optional<Envelope> collective_;  // of an awaited transfer that belongs to one
    ContextDirectory contexts_;
    survey::RankState state_;
};

}  // namespace

survey::RankState describe_wait(const char* procedure, const Envelope* subject, const void* thread) {
    return WaitDescriber(procedure, subject).describe(thread);
}

}  // namespace tern::tool
