#include "coll/mismatch.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <deque>
#include <map>

#include "base/settings.hpp"
#include "coll/call.hpp"
#include "engine/outbox.hpp"

namespace tern::coll {
namespace {

// These bound the work of one look, and the notices that it sends.
constexpr int transfers_per_look = 8;
constexpr std::size_t most_early_questions = 1024;  // those about a context that ended long ago are never answered

// A context and a tag.
using CallId = std::pair<ContextId, int>;

// What ranks tell each other about a call. A verdict's text follows it, or the procedure of an answer.
struct Notice {
    enum class Type : int {
        question,  // "I called this. Tell me if you did not."
        demand,    // "Tell me what you called."
        answer,
        forgotten,  // "That call has ended here, and I no longer know what it was."
        verdict,
    };

    ContextId context;
    int tag;
    Type type;
    int rank = 0;
    ErrorClass error_class = ErrorClass::success;
    Signature signature{};
};

struct Question {
    Peer* asker;
    Notice notice;
};

struct Proceedings {
    std::deque<Question> early_questions;  // about calls that have not begun here
    std::map<CallId, Error> verdicts;
    std::optional<Error> unreceived;
};

Proceedings& proceedings() {
    static auto& all = *new Proceedings;
    return all;
}

CallId id_of(const Call& call) { return {call.context().id(), call.tag()}; }

// On the context's shard, so that it keeps its order with the call's messages.
void post_notice(Peer& destination, const Notice& notice, std::string_view text = {}) {
    std::string bytes(reinterpret_cast<const char*>(&notice), sizeof notice);
    bytes += text;
    send_packet_and_forget(destination, make_header(PacketKind::collective_mismatch), std::as_bytes(std::span(bytes)));
}

template <class Visit>
void for_each_open(CallId id, Visit visit) {
    for_each_open_transfers([&](Transfers& each) {
        if (id_of(each.call()) == id) visit(each);
    });
}

// Words for the errors.

struct Party {
    int rank;
    ProcessId process;
    std::optional<Signature> signature;
    std::string_view procedure{};  // that an internal call is a step of, if it is known
};

std::string deed_of(const Party& party) {
    if (!party.signature) return "made no such call at that point";
    if (party.signature->form != Form::internal) return "called " + describe(*party.signature);
    return party.procedure.starts_with("MPI") ? fmt::format("called {}", party.procedure) : "made another call";
}

std::string name_of(const Party& party, const Context* context) {
    if (context && !context->is_inter()) return fmt::format("rank {}", party.rank);
    return fmt::format("rank {} (world rank {})", party.rank, party.process.rank);
}

std::string on(const Context* context) { return context && !context->name.empty() ? " on " + context->name : ""; }

Error disagreement(const Context* context, Party one, Party other) {
    if (other.rank < one.rank) std::swap(one, other);
    const auto called = [&](const Party& party) { return name_of(party, context) + " " + deed_of(party); };
    return {ErrorClass::not_same,
            fmt::format("collective calls{} do not match: {}, but {}", on(context), called(one), called(other))};
}

Party own_party(const Call& call) {
    return {call.rank(), this_process(), call.signature(), call.history().procedure_of(call.tag())};
}

Error other_size(const Call& call, int other_rank, Count other_bytes) {
    Signature other = call.signature();
    other.bytes = other_bytes;
    return disagreement(&call.context(), own_party(call), {other_rank, call.context().group()[other_rank], other});
}

// Verdicts.

// Lets the sender go on, if it waits.
void swallow(Shard& shard, Message& message) {
    shard.unexpected.remove(message);
    Request& receive = shard.create_request(Phase::posted);
    receive.set_buffer(Buffer::of_bytes(nullptr, 0));
    receive.detach();
    receive_message(receive, message);
}

void give_up(Transfers& transfers, const Error& error) {
    transfers.fail_with(error);
    for (Request* request : transfers.pending()) {
        if (request->phase == Phase::running)
            request->complete();  // it stood for an awaited answer
        else if (request->phase == Phase::posted)
            cancel_receive(*request);
        else
            cancel_send(*request);
    }
}

// Tells whether it was news.
bool accept_verdict(CallId id, const Error& error) {
    const auto [verdict, is_new] = proceedings().verdicts.try_emplace(id, error);
    for_each_open(id, [&first = verdict->second](Transfers& transfers) { give_up(transfers, first); });
    return is_new;
}

void pronounce(const Call& call, const Error& error) {
    if (!accept_verdict(id_of(call), error)) return;
    const Context& context = call.context();
    const Notice notice{context.id(), call.tag(), Notice::Type::verdict, call.rank(), error.error_class()};
    const auto tell = [&](const Group& group) {
        for (int rank = 0; rank < group.size(); ++rank)
            if (group[rank] != this_process()) post_notice(context.shard().peer(group[rank]), notice, error.what());
    };
    tell(context.group());
    if (context.is_inter()) tell(context.remote_group());
}

// Questions and answers.

ProcessId peer_of(const Transfers& transfers, const Request& request) {
    const bool receives = request.phase == Phase::posted || request.phase == Phase::running;
    return receives ? transfers.call().context().process(request.envelope.source, transfers.label.channel)
                    : request.peer->process;
}

void ask(const Call& call, ProcessId peer, Notice::Type type) {
    post_notice(call.context().shard().peer(peer),
                {call.context().id(), call.tag(), type, call.rank(), ErrorClass::success, call.signature()});
}

// Returns false if it is too early to answer.
bool try_to_answer(const Question& question) {
    const Notice& asked = question.notice;
    const History* history = History::find(asked.context);
    if (!history && asked.type == Notice::Type::question) return false;
    if (history && history->is_troubled()) return true;
    if (history && history->context() && !history->has_begun(asked.tag)) return false;
    const std::optional<Signature> own = history ? history->recall(asked.tag) : std::nullopt;
    Notice reply{asked.context, asked.tag, own ? Notice::Type::answer : Notice::Type::forgotten};
    if (own) {
        Signature theirs = asked.signature;
        if (own->accepts_shorter || theirs.accepts_shorter) theirs.bytes = own->bytes;
        if (asked.type == Notice::Type::question && !conflict(*own, theirs)) return true;
        reply.signature = *own;
    }
    post_notice(*question.asker, reply, own ? history->procedure_of(asked.tag) : "");
    return true;
}

void take_question(const Question& question) {
    if (try_to_answer(question)) return;
    std::deque<Question>& early = proceedings().early_questions;
    if (early.size() == most_early_questions) early.pop_front();
    early.push_back(question);
}

// A peer's messages come in order, so what still waits when its answer arrives was left out of its call.
void judge_answer(Transfers& transfers, ProcessId peer, const Notice& answer, std::string_view procedure) {
    const Call& call = transfers.call();
    const Context& context = call.context();
    Party other{(transfers.label.channel == Channel::local ? context.group() : context.remote_group()).rank_of(peer),
                peer,
                {},
                procedure};
    if (answer.type == Notice::Type::answer) other.signature = answer.signature;
    for (const Request* request : transfers.pending()) {
        const Phase phase = request->phase;
        if (phase != Phase::running && phase != Phase::posted && phase != Phase::announced) continue;
        if (peer_of(transfers, *request) != peer) continue;
        if (phase == Phase::running && (!other.signature || !conflict(*other.signature, call.signature())))
            return pronounce(call, Error(*request->error));
        if (other.signature ? conflict(*other.signature, call.signature()) : call.signature().form != Form::persistent)
            return pronounce(call, disagreement(&context, own_party(call), other));
    }
}

void hear(Peer& sender, std::span<const std::byte> bytes) {
    Notice notice{};
    if (bytes.size() < sizeof notice) return;
    std::memcpy(&notice, bytes.data(), sizeof notice);
    const CallId id{notice.context, notice.tag};
    const std::string text(reinterpret_cast<const char*>(bytes.data()) + sizeof notice, bytes.size() - sizeof notice);
    if (notice.type == Notice::Type::verdict) {
        accept_verdict(id, {notice.error_class, text});
    } else if (notice.type == Notice::Type::question || notice.type == Notice::Type::demand) {
        take_question({&sender, notice});
    } else {
        for_each_open(id, [&](Transfers& transfers) { judge_answer(transfers, sender.process, notice, text); });
    }
}

void handle_notice(Shard& shard, const transport::Packet& packet) {
    do_soon([&sender = shard.peer(packet.sender), kept = std::vector(packet.payload.begin(), packet.payload.end())] {
        hear(sender, kept);
    });
}

void look_at(Transfers& transfers) {
    const Call& call = transfers.call();
    if (transfers.done() || !call.is_numbered()) return;
    if (const auto verdict = proceedings().verdicts.find(id_of(call)); verdict != proceedings().verdicts.end())
        return give_up(transfers, verdict->second);
    // The library's own calls have no arguments to disagree about, and can only be out of order.
    if (!transfers.has_just_stalled() || (call.signature().form == Form::internal && !strict_order)) return;
    for (const Request* request : transfers.pending())
        if (request->phase == Phase::posted || request->phase == Phase::announced)
            return ask(call, peer_of(transfers, *request), Notice::Type::question);
}

void look_at_waiting_calls() {
    std::erase_if(proceedings().early_questions, try_to_answer);
    for (OpenTransfers& open : open_transfers) {
        const Transfers* last = open.last();
        for (int looked = 0; last && looked < transfers_per_look; ++looked) {
            Transfers& next = *open.pop_front();
            open.push_back(next);
            look_at(next);
            if (&next == last) break;
        }
    }
}

// A message of a call that this rank never joined is no error. Only its sender has breached the standard, harmlessly.
void judge_unreceived(const Message& message, const History& history) {
    const int tag = message.envelope.tag;
    const Signature theirs = Note{message.note}.signature(message.length);
    if (theirs.form == Form::internal || history.is_troubled() || proceedings().unreceived ||
        proceedings().verdicts.contains({history.id(), tag}))
        return;
    const std::optional<Signature> own = history.recent(tag);
    const bool has_ended = history.has_begun(tag) && (theirs.form == Form::blocking || history.lasting.empty());
    const bool was_due = has_uniform_counts(theirs.kind) && theirs.form != Form::persistent;
    const bool other_root = own && own->root != theirs.root && theirs.root != Signature::unspecified;
    if (other_root || (has_ended && was_due) || (strict_order && (has_ended || !history.context())))
        proceedings().unreceived =
            disagreement(history.context(), {history.rank(), this_process(), own, history.procedure_of(tag)},
                         {message.envelope.source, message.sender, theirs});
}

}  // namespace

void watch_for_mismatches() {
    strict_order = setting(Setting::check) != 0;
    engine.set_handler(PacketKind::collective_mismatch, handle_notice);
    engine.hooks.look_around = look_at_waiting_calls;
}

void dispute(Transfers& transfers, const Request& receive) {
    const Call& call = transfers.call();
    const Context& context = call.context();
    const Note note{receive.note};
    Party other{receive.status.source, context.process(receive.status.source, transfers.label.channel),
                note.signature(receive.length)};
    if (call.signature().bytes == Signature::unspecified && other.signature->kind == call.signature().kind)
        other.signature->bytes = Signature::unspecified;
    const bool explained = conflict(*other.signature, call.signature());
    const bool must_ask =
        explained ? other.signature->form == Form::internal : note.bits != call.note_for(call.signature().bytes).bits;
    const Error error =
        explained ? disagreement(&context, own_party(call), other)
                  : Error(receive.error && !must_ask ? ErrorClass::truncate : ErrorClass::not_same,
                          fmt::format("the counts of a collective call{} do not match: {} sent {} bytes, but {} "
                                      "expected {} in {}",
                                      on(&context), name_of(other, &context), receive.length,
                                      name_of(own_party(call), &context), receive.buffer().bytes(),
                                      call.signature().form == Form::internal ? std::string(own_party(call).procedure)
                                                                              : describe(call.signature())));

    if (!call.is_numbered()) return transfers.fail_with(error);

    // This request holds the transfers, and with them the call, until the verdict.
    Request& hold = context.shard().create_request(Phase::running);
    hold.envelope = receive.envelope;
    hold.status = {};
    hold.set_error(error);
    transfers.adopt(hold);
    do_soon([id = id_of(call), error, must_ask, peer = other.process] {
        const Call* still_open = nullptr;
        for_each_open(id, [&](Transfers& open) { still_open = &open.call(); });
        if (still_open) must_ask ? ask(*still_open, peer, Notice::Type::demand) : pronounce(*still_open, error);
    });
}

void fail_everywhere(const Call& call, const Error& error) {
    const Relocked all;
    if (call.is_numbered()) pronounce(call, error);
    throw Error(error);
}

void fail_open_transfers(const Call& call, const Error& error) {
    const Relocked all;
    for_each_open_transfers([&](Transfers& each) {
        if (&each.call() == &call) give_up(each, error);
    });
}

void fail_for_size(const Call& call, int other_rank, Count other_bytes) {
    fail_everywhere(call, other_size(call, other_rank, other_bytes));
}

void warn_of_size(const Call& call, int other_rank, Count other_bytes) {
    static constinit std::atomic<bool> warned = false;
    if (warned.exchange(true)) return;
    const ErrnoKeeper keeper;
    std::fprintf(stderr, "tern: rank %d: warning: %s; Open MPI lets this pass, so the job goes on\n",
                 this_process().rank, other_size(call, other_rank, other_bytes).what());
}

void drop_unreceived_messages(const History& history) {
    for (const Channel channel : {Channel::collective, Channel::local}) {
        const Envelope any{history.id() + static_cast<ContextId>(channel), any_source, any_tag};
        while (Message* message = history.shard().unexpected.find(any)) {
            judge_unreceived(*message, history);
            swallow(history.shard(), *message);
        }
    }
}

std::optional<Error> unreceived_message() {
    catch_up();
    engine.for_each_unexpected([](const Message& message) {
        const ContextId channel = message.envelope.context % channel_count;
        if (Channel{channel} != Channel::collective && Channel{channel} != Channel::local) return;
        if (const History* history = History::find(message.envelope.context - channel))
            judge_unreceived(message, *history);
    });
    return std::exchange(proceedings().unreceived, std::nullopt);
}

}  // namespace tern::coll
