#include "transport/fabric/network.hpp"

#include <rdma/fi_errno.h>

#include <algorithm>

#include "base/error.hpp"

namespace tern::transport::fabric {
namespace {

// The watcher sends what waits this soon if the program makes no further call. It halves its pace at each failure.
constexpr Nanoseconds longest_gathering = 50'000;
// A provider may hold back part of what it took until it is called again. A visit costs some 10 microseconds.
constexpr Nanoseconds busy_pace = 10'000'000;
// With nothing to send it still lets the provider accept connections, so that a rank which computes can be reached.
constexpr Nanoseconds idle_pace = 250'000'000;
// Until then a failed send may only mean that the provider has replaced a new connection.
constexpr int repeats_before_failure_counts = 2;
constexpr Nanoseconds time_to_reach_own_job = 20'000'000'000;
constexpr Nanoseconds time_to_reach_other_job = 5'000'000'000;
constexpr Nanoseconds pace_without_wait_descriptor = 1'000'000;
// MPI stops after a barrier, so a peer that does not answer our last frames by now has ended without needing them.
constexpr Nanoseconds longest_farewell = 5'000'000'000;
// The provider refuses an answer for longer only if the peer has ended.
constexpr Nanoseconds longest_try_to_answer = 100'000'000;
// A lost connection usually means a dead rank, about which the launcher has more to say.
constexpr Nanoseconds time_for_launcher = 2'000'000'000;

[[noreturn]] void end_job(std::string_view reason) {
    launch::abort_job(1, fmt::format("tern: rank {}: {}", launch::job().rank, reason));
}

bool of_own_job(const Connection& connection) { return connection.contact.process.job == launch::job().id; }

bool has_needed_frame_waiting(const Connection& connection) { return connection.filling && connection.filling->needed; }

}  // namespace

template <class Action>
auto Network::guarded(Action action) {
    const ErrnoKeeper keeper;
    const std::lock_guard lock(mutex_);
    try {
        return action();
    } catch (const Error& error) {
        end_job(error.what());
    }
}

Network::Network(Doorbell& doorbell) : doorbell_(doorbell) {
    set_timer(idle_pace);
    watcher_.start();
}

std::string Network::contact() const {
    Contact contact = directory_.self();
    contact.host.clear();  // it must fit in a port's name
    return contact.encode();
}

ProcessId Network::introduce(std::string_view contact) {
    const ErrnoKeeper keeper;
    const std::lock_guard lock(mutex_);
    std::optional<Contact> decoded = Contact::decode(contact);
    if (!decoded) fail(ErrorClass::port, "the address of the other process is malformed");
    Connection& connection = directory_.introduce(std::move(*decoded));
    if (!of_own_job(connection) && !connection.filling) {
        connection.knows_us = connection.unreachable = false;  // it may have gone, or come back, since we last met
        connection.refused_for = 0;
    }
    return connection.contact.process;
}

bool Network::unreachable(ProcessId process) {
    return guarded([&] {
        const Connection* connection = process.job == launch::job().id ? nullptr : directory_.reach(process);
        return connection && connection->unreachable;
    });
}

Connection* Network::connection_to(ProcessId process) {
    return guarded([&] { return directory_.reach(process); });
}

std::byte* Network::begin_packet(Connection& connection, const Header& header, std::size_t size) {
    return guarded([&] {
        std::byte* payload = sender_.begin_packet(connection, header, size);
        if (payload) mutex_.lock();
        return payload;
    });
}

void Network::end_packet(Connection& connection) {
    guarded([&] {
        mutex_.unlock();
        ++sent_;
        if (connection.listed) return;
        sender_.end_packet(connection);
        if (connection.frames_posted >= most_frames_posted_to_peer / 2 && collect()) doorbell_.ring();
        if (connection.listed) timer_is_for_waiting_work_ = false;  // this frame must not wait at an older one's pace
        keep_watch();
    });
}

BulkTicket Network::receive_bulk(Connection& connection, std::span<std::byte> buffer, Callback done) {
    return guarded([&] { return bulk_.receive(connection, buffer, done); });
}

void Network::send_bulk(Connection& connection, BulkTicket ticket, std::span<std::byte> buffer, Callback done) {
    guarded([&] {
        ++sent_;
        bulk_.send(connection, ticket, buffer, done);
        keep_watch();
    });
}

bool Network::poll(Handler deliver) {
    return guarded([&] {
        polled_since_sleep_ = true;
        sender_.end_bursts();
        bool moved = flush();
        receiver_.post_buffers();
        moved |= !completed_.empty() || collect();
        while (Work* work = completed_.pop_front()) {
            if (work->kind == Work::Kind::incoming_frame) {
                receiver_.completed(static_cast<FrameBuffer&>(*work), deliver);
            } else {
                bulk_.completed(static_cast<BulkTransfer&>(*work));
            }
        }
        if (moved) flush();
        keep_watch();
        return moved;
    });
}

bool Network::flush() {
    const bool sent_frames = sender_.flush();
    return bulk_.flush() || sent_frames;
}

// Frees the buffers of frames that have left, and keeps all else for a poll. Tells whether anything completed.
bool Network::collect(Patience patience) {
    List<Work> fresh;
    endpoint_.collect(fresh, patience);
    if (fresh.empty()) return false;
    while (Work* work = fresh.pop_front()) {
        if (work->kind == Work::Kind::outgoing_frame) {
            auto& buffer = static_cast<FrameBuffer&>(*work);
            if (buffer.error != 0) note_failed_send(buffer);
            sender_.completed(buffer);
            continue;
        }
        if (work->kind == Work::Kind::incoming_bulk && work->error == 0 && work->received != work->bytes.size())
            work->error = FI_ETRUNC;
        if (work->kind != Work::Kind::incoming_frame && work->error != 0)
            report_loss(*static_cast<BulkTransfer&>(*work).peer, work->error);
        completed_.push_back(*work);
    }
    return true;
}

void Network::note_failed_send(const FrameBuffer& buffer) {
    Connection& connection = *buffer.destination;
    if (!connection.settled && !connection.kept.empty() && connection.repeats < repeats_before_failure_counts) return;
    const bool never_answered = !of_own_job(connection) && connection.next_to_handle == 0;
    if (sender_.leaving || never_answered) {
        connection.unreachable = true;
    } else if (buffer.needed && !connection.left_before) {
        report_loss(connection, buffer.error);
    }
}

// Providers tell of a connection that cannot be made only by asking, for ever, to try again. The time is counted in
// the watcher's visits, so a job that is suspended as a whole uses none of it.
void Network::count_refusal(Connection& connection) {
    if (connection.knows_us || !connection.filling) return;
    connection.refused_for += timer_delay_;
    if (connection.refused_for < (of_own_job(connection) ? time_to_reach_own_job : time_to_reach_other_job)) return;
    connection.refused_for = 0;
    if (!connection.filling->needed) return sender_.drop_waiting(connection);
    if (of_own_job(connection) && !sender_.leaving)
        end_job(fmt::format(
            "cannot reach rank {} at {} on {} from {}: unless that rank has ended or is stopped, a firewall "
            "is in the way or TERN_INTERFACE should name another network",
            connection.contact.process.rank, endpoint_.describe(connection.contact.address), connection.contact.host,
            endpoint_.describe(directory_.self().address)));
    connection.unreachable = true;
}

void Network::report_loss(const Connection& connection, int error) {
    sleep_for(time_for_launcher);
    end_job(fmt::format("lost the connection to rank {} at {} on {}: {}", connection.contact.process.rank,
                        endpoint_.describe(connection.contact.address), connection.contact.host,
                        library().strerror(error)));
}

// Does what is due a few times a second.
void Network::make_round() {
    const Nanoseconds now = monotonic_time();
    if (now - last_round_ < idle_pace) return;
    const Nanoseconds elapsed = now - std::exchange(last_round_, now);
    directory_.for_each([&](Connection& connection) {
        sender_.repeat_kept(connection);
        if (of_own_job(connection) && connection.has_address()) links_.add(connection);
    });
    if (const Connection* lost = has_left_ ? nullptr : links_.check(elapsed))
        end_job(fmt::format("host {} (rank {} at {}) has not answered {} for {} s: the link between them has failed",
                            lost->contact.host, lost->contact.process.rank, endpoint_.describe(lost->contact.address),
                            directory_.self().host, seconds_of_silence_allowed));
}

// Sets the timer for whatever must go on even if the program makes no further call.
void Network::keep_watch() {
    const bool waiting = sender_.has_waiting() || bulk_.has_waiting();
    if (std::exchange(timer_is_for_waiting_work_, waiting) != waiting) {
        make_round();  // steady traffic can put the timer off for ever
        set_timer(waiting ? longest_gathering : busy_pace);
    } else if (timer_delay_ > busy_pace && (sender_.has_posted() || bulk_.has_posted())) {
        set_timer(busy_pace);
    }
}

void Network::set_timer(Nanoseconds delay) {
    timer_delay_ = sleep_ends_ != 0 ? std::min(delay, pace_without_wait_descriptor) : delay;
    watcher_.set_timer(timer_delay_);
}

void Network::timer_ran_out() {
    guarded([&] {
        sender_.for_each_waiting([&](Connection& connection) { count_refusal(connection); });
        make_round();
        bool moved = flush();
        for (; collect(); flush()) moved = true;
        if (moved) doorbell_.ring();
        if (sleep_ends_ != 0 && monotonic_time() > sleep_ends_) sleep_ends_ = 0;
        timer_is_for_waiting_work_ = sender_.has_waiting() || bulk_.has_waiting();
        const bool busy = timer_is_for_waiting_work_ || sender_.has_posted() || bulk_.has_posted();
        set_timer(busy ? std::min(2 * timer_delay_, busy_pace) : idle_pace);
    });
}

// The descriptor of libfabric 1.17's `net` stays readable for an old completion until a blocking read has run.
void Network::became_readable() {
    guarded([&] {
        if (polled_since_sleep_ || collect(Patience::one_millisecond) || flush() || !endpoint_.may_wait())
            return doorbell_.ring();
        watcher_.watch_once(endpoint_.wait_descriptor());
    });
}

void Network::ring_on_arrival(Nanoseconds limit) {
    guarded([&] {
        polled_since_sleep_ = false;
        const int descriptor = endpoint_.wait_descriptor();
        if (!completed_.empty() || (descriptor >= 0 && !endpoint_.may_wait())) return doorbell_.ring();
        if (descriptor >= 0) return watcher_.watch_once(descriptor);
        sleep_ends_ = std::max(sleep_ends_, monotonic_time() + limit);
        set_timer(pace_without_wait_descriptor);
    });
}

// That a frame has left does not mean that it will arrive once this process is gone. So each peer must answer, unless
// it has stopped MPI itself.
void Network::begin_leaving() {
    guarded([&] {
        sender_.leaving = true;
        leaving_since_ = monotonic_time();
        directory_.for_each([&](Connection& connection) {
            if (connection.last_needed || connection.peer_waits) sender_.request_header(connection);
        });
        flush();
    });
}

bool Network::may_leave() {
    return guarded([&] {
        bool connecting = false;
        Nanoseconds patience = 0;
        directory_.for_each([&](Connection& connection) {
            if (connection.unreachable) return;
            if (connection.peer_waits) {
                sender_.request_header(connection);
                patience = std::max(patience, longest_try_to_answer);
            }
            connecting |= has_needed_frame_waiting(connection) && !connection.knows_us;
            if (has_needed_frame_waiting(connection) || (connection.last_needed && !connection.left_before))
                patience = longest_farewell;
        });
        if (connecting || sender_.has_posted() || bulk_.has_posted()) return false;
        has_left_ = monotonic_time() - leaving_since_ >= patience;
        return has_left_;
    });
}

void Network::resume() {
    guarded([&] {
        sender_.leaving = has_left_ = false;
        directory_.for_each([](Connection& connection) { connection.left_before.reset(); });
    });
}

}  // namespace tern::transport::fabric
