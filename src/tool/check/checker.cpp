#include "tool/check/checker.hpp"

#include <algorithm>

#include "base/call.hpp"
#include "base/info.hpp"
#include "base/settings.hpp"
#include "coll/signature.hpp"
#include "comm/communicator.hpp"
#include "datatype/op.hpp"
#include "engine/engine.hpp"
#include "io/file.hpp"
#include "p2p/probe.hpp"
#include "p2p/trouble.hpp"
#include "protocol/receiving.hpp"
#include "rma/window.hpp"
#include "survey/report.hpp"
#include "tool/check/held_sends.hpp"
#include "tool/check/inspections.hpp"
#include "tool/check/request_guards.hpp"
#include "tool/check/sanitizer.hpp"
#include "tool/check/signatures.hpp"
#include "tool/check/wildcard_races.hpp"
#include "tool/contexts.hpp"

namespace tern::tool {
namespace {

constexpr Count most_leftovers_named = 4;  // of each kind, on each rank

class Checker final : public TransferObserver, public CallObserver {
public:
    Leftovers leftovers() {
        catch_up();
        engine.for_each_unexpected([this](const Message& message) { add_lost(message); });
        add_rest(std::exchange(lost_messages_, 0), "messages were never received");
        if (has_seen_trouble()) found_.clear();  // a death or a revocation may have kept the program from them
        add_unfinished_requests();
        add_handles<MatchedMessage>(Severity::error, "matched message", "received");
        add_handles<Communicator>(Severity::note, "communicator");
        add_handles<File>(Severity::error, "file", "closed");
        add_handles<Window>(Severity::error, "window");
        add_handles<Datatype>(Severity::note, "datatype");
        add_handles<Group>(Severity::note, "group");
        add_handles<Op>(Severity::note, "reduction operation");
        add_handles<Info>(Severity::note, "info object");
        return std::exchange(found_, {});
    }

private:
    void sending(Request& send) override {
        races_.forget();
        if (channel_of(send.envelope) != Channel::user) return;
        const bool buffered = send.note == buffered_note;
        send.note = signature_digest(send.buffer(), send.length);
        if (buffered) return;
        hold_if_short(send);
        const std::string_view procedure = core_lock.holder();
        if (procedure.find("_replace") != std::string_view::npos) return;
        const bool returns_early = procedure.starts_with("MPI_I") || procedure.starts_with("MPI_Start");
        send.set_operation(std::make_unique<TransferGuard>(
            send, returns_early ? TransferGuard::Kind::send : TransferGuard::Kind::blocking_send));
    }

    void receiving(Request& receive) override {
        if (channel_of(receive.envelope) == Channel::user)
            receive.set_operation(std::make_unique<TransferGuard>(receive, TransferGuard::Kind::receive));
    }

    void matched(Request& receive, const Arrival& message) override {
        if (channel_of(message.envelope) != Channel::user) return;
        note_match_of_held(message);
        races_.matched(receive, message);
        const auto mismatch = compare_signatures(message.note, message.length, receive.buffer());
        if (!mismatch) return;
        const TransferGuard* transfer = TransferGuard::of(receive);
        report_fault(Fault::signature, mismatch->severity, transfer ? transfer->guard().site() : CallSite::current(),
                     [&] {
                         return fmt::format(
                             "the type signatures differ: the message from rank {} (tag {}) on {} was sent as {}, but "
                             "is received as {}",
                             message.envelope.source, message.envelope.tag,
                             survey::printable(ContextDirectory().name_of(message.envelope)), mismatch->sent,
                             mismatch->received);
                     });
    }

    void arrived_unexpected(const Message& message) override {
        note_arrival_of_held(message);
        races_.arrived_unexpected(message);
    }

    void discarding(const Message& message) override {
        note_loss_of_held(message);
        add_lost(message);
    }

    void add_lost(const Message& message) {
        if (has_seen_trouble()) return;
        const Channel channel = channel_of(message.envelope);
        const coll::Signature call = coll::Note{message.note}.signature(message.length);
        const bool of_collective =
            (channel == Channel::collective || channel == Channel::local) && call.form != coll::Form::internal;
        if ((channel != Channel::user && !of_collective) || ++lost_messages_ > most_leftovers_named) return;
        const survey::Item item = ContextDirectory().item_of(message);
        found_.push_back(
            {Severity::error, of_collective ? fmt::format("never joined the {} of rank {} on {}", coll::describe(call),
                                                          item.peer, survey::printable(item.context))
                                            : fmt::format("a message of {} bytes was never received: from {}",
                                                          message.length, survey::describe_envelope(item))});
    }

    // Windows, files and collectives in shared memory reach other ranks with no message.
    void call_began(const CallRecord& call) override {
        static constexpr std::string_view silent[] = {"MPI_Recv",      "MPI_Irecv", "MPI_Wait",  "MPI_Test",
                                                      "MPI_Get_count", "MPI_Probe", "MPI_Iprobe"};
        const std::string_view procedure = call.procedure;
        if (std::ranges::none_of(silent, [&](std::string_view name) { return procedure.starts_with(name); }))
            races_.forget();
    }

    void call_ended(const CallRecord& /*call*/, Nanoseconds now) override { release_overdue_sends(now); }

    void add_rest(Count count, std::string_view what) {
        if (count > most_leftovers_named)
            found_.push_back({Severity::error, fmt::format("{} more {}", count - most_leftovers_named, what)});
    }

    // The program's requests are those that have a target for errors and nobody else to await them.
    void add_unfinished_requests() {
        Count transfers = 0, persistent = 0, others = 0;
        Request::for_each([&](const Request& request) {
            if (!request.target || request.observer) return;
            const TransferGuard* transfer = TransferGuard::of(request);
            if (!transfer) {
                ++(request.phase == Phase::inactive ? persistent : others);
            } else if (++transfers <= most_leftovers_named) {
                found_.push_back(
                    {Severity::error, "a request was never completed or freed: " + transfer->guard().description()});
            }
        });
        add_rest(transfers, "sends and receives were never completed or freed");
        add_count(Severity::error, others, "request", "completed");
        add_count(Severity::note, persistent, "persistent request", "freed");
    }

    template <class T>
    void add_handles(Severity severity, std::string_view noun, std::string_view verb = "freed") {
        Count count = 0;
        T::for_each([&](const T& object) { count += !object.predefined() && object.has_handle(); });
        add_count(severity, count, noun, verb);
    }

    void add_count(Severity severity, Count count, std::string_view noun, std::string_view verb) {
        if (count > 0)
            found_.push_back(
                {severity, fmt::format("{} {}{} never {}", count, noun, count == 1 ? " was" : "s were", verb)});
    }

    WildcardRaces races_;
    Leftovers found_;
    Count lost_messages_ = 0;
};

constinit Checker* checker = nullptr;

}  // namespace

void start_checking() {
    static constinit bool started = false;
    const Depth depth = setting(Setting::check) ? Depth::full : Depth::sanitizer_only;
    if (std::exchange(started, true) || (depth != Depth::full && !program_has_sanitizer())) return;
    if (program_has_sanitizer()) show_messages_to_sanitizer();
    inspect_collectives(depth);
    inspect_windows(depth);
    inspect_files(depth);
    if (depth != Depth::full) return;
    checker = new Checker;
    observe_calls(*checker);
    engine.observe_transfers(*checker);
}

Leftovers find_leftovers() { return checker ? checker->leftovers() : Leftovers(); }

}  // namespace tern::tool
