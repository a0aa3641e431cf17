#include "transport/fabric/network.hpp"

#include <rdma/fi_errno.h>

#include <algorithm>

#include "base/error.hpp"
#include "transport/fabric/meeting.hpp"
#include "transport/fabric/startup.hpp"

namespace tern::transport::fabric {
namespace {

// The progress thread sends what waits this soon if the program makes no further call. It halves its pace at each
// failure.
constexpr Nanoseconds longest_gathering = 50'000;
// A provider may hold back part of what it took until it is called again. A visit costs some 10 microseconds.
constexpr Nanoseconds busy_pace = 10'000'000;
// With nothing to send it still lets the provider accept connections, so that a rank which computes can be reached.
constexpr Nanoseconds idle_pace = 250'000'000;
constexpr Nanoseconds pace_without_wait_descriptor = 1'000'000;
// The TCP providers accept one connection in each read of the queue, which takes about a microsecond.
constexpr Nanoseconds time_per_extra_read = 1'000'000;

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

Network::Network(Doorbell& doorbell, int least_standing)
    : doorbell_(doorbell), endpoint_(launch::job(), least_standing) {}

// Regions that are bound to the endpoint must be closed before it, and those with posted work after it.
Network::~Network() {
    bulk_.deregister_all();
    endpoint_.shut_down();
}

std::unique_ptr<Network> Network::open_alone(Doorbell& doorbell) {
    auto network = std::make_unique<Network>(doorbell, 0);
    if (launch::job().rank == 0) report_setback(network->endpoint_.setback(), network->endpoint_);
    network->start_serving();
    return network;
}

std::unique_ptr<Network> Network::open_with_job(Doorbell& doorbell) {
    auto network = std::make_unique<Network>(doorbell, 0);
    for (Meeting meeting; const auto least_standing = meeting.hold_round(network->endpoint_, network->directory_);) {
        if (network->endpoint_.provider().standing() >= *least_standing) continue;
        network.reset();
        network = std::make_unique<Network>(doorbell, *least_standing);
    }
    network->start_serving();
    return network;
}

void Network::start_serving() {
    guarded([&] { set_timer(idle_pace); });
    start_progress_thread();
}

std::vector<std::string> Network::variables_for_spawned_job() const {
    std::vector<std::string> variables;
    if (endpoint_.provider().uuid_variable)
        for (const auto& [name, value] : uuid_variables(launch::job()))
            variables.push_back(fmt::format("{}={}", name, value));
    return variables;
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
    if (!connection.has_ended()) connection.whereabouts = Connection::Whereabouts::assumed_in_mpi;
    return connection.contact.process;
}

bool Network::unreachable(ProcessId process) {
    return guarded([&] {
        Connection* connection = process.job == launch::job().id ? nullptr : directory_.reach(process);
        if (!connection) return false;
        connection->may_be_gone = true;
        // Its last words may still be on their way to the caller.
        return connection->whereabouts != Connection::Whereabouts::assumed_in_mpi && completed_.empty() &&
               !receiver_.has_set_aside();
    });
}

Connection* Network::connection_to(ProcessId process) {
    return guarded([&] { return directory_.reach(process); });
}

void Network::lose(ProcessId process) {
    guarded([&] {
        Connection* connection = directory_.note_loss(process);
        if (!connection) return;
        connection->is_lost = true;
        connection->early = {};
        written_off_ += connection->traffic_balance;
        sender_.lose(*connection);
        bulk_.lose(*connection);
        liveness_.lose(*connection);
        ring();
    });
}

std::byte* Network::begin_packet(Connection& connection, const Header& header, std::size_t size) {
    return guarded([&] {
        if (!connection.of_own_job()) notice_closed_connections();
        std::byte* payload = sender_.begin_packet(connection, header, size);
        if (!payload) return payload;
        mutex_.lock();
        (connection.is_lost ? written_off_ : connection.traffic_balance) += header.kind != dispensable_kind;
        return payload;
    });
}

// No launcher tells of the end of another job, and TCP takes one more frame for a peer whose end it has not been asked
// about. A provider that has seen the connection close holds the frame back, which makes Liveness inquire.
void Network::notice_closed_connections() {
    const Nanoseconds now = monotonic_time();
    if (now - std::exchange(last_send_to_other_job_, now) > busy_pace && collect()) ring();
}

void Network::end_packet(Connection& connection) {
    guarded([&] {
        mutex_.unlock();
        ++sent_;
        if (connection.listed) return;
        sender_.end_packet(connection);
        if (connection.frames_posted >= most_frames_posted_to_peer / 2 && collect()) ring();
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
        ++(connection.is_lost ? written_off_ : connection.traffic_balance);
        bulk_.send(connection, ticket, buffer, done);
        keep_watch();
    });
}

Registration Network::register_memory(std::span<const std::byte> bytes, RemoteAccess access) {
    return guarded([&] {
        return bulk_.register_memory(bytes, FI_REMOTE_READ | (access == RemoteAccess::read ? 0 : FI_REMOTE_WRITE));
    });
}

void Network::deregister(RegistrationId id) {
    guarded([&] { bulk_.deregister(id); });
}

bool Network::try_access(Connection& connection, OneSided direction, std::span<std::byte> here, RemoteBuffer there,
                         Callback done) {
    return guarded([&] {
        const bool started = bulk_.try_access(connection, direction, here, there, done);
        keep_watch();
        return started;
    });
}

bool Network::poll(Handler deliver) {
    return guarded([&] {
        polled_since_sleep_ = polled_since_visit_ = true;
        sender_.end_bursts();
        bool moved = flush();
        receiver_.post_buffers();
        if (receiver_.has_set_aside()) {
            receiver_.deliver_set_aside(deliver);
            moved = true;
        }
        moved |= !completed_.empty() || collect();
        while (Work* work = completed_.pop_front()) {
            if (work->kind == Work::Kind::incoming_frame) {
                receiver_.completed(static_cast<FrameBuffer&>(*work), deliver);
            } else {
                bulk_.completed(static_cast<BulkTransfer&>(*work));
            }
        }
        if (bulk_.must_wind_up()) {
            bulk_.wind_up();
            moved = true;
        }
        if (moved)
            flush();
        else if (sender_.take_news_of_loss())
            liveness_.judge_missed_data();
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
            if (buffer.error != 0) liveness_.note_failed_send(buffer);
            sender_.completed(buffer);
            continue;
        }
        if (work->kind != Work::Kind::incoming_frame) {
            auto& transfer = static_cast<BulkTransfer&>(*work);
            transfer.state = BulkTransfer::State::collected;
            if (work->kind == Work::Kind::incoming_bulk && work->error == 0 && work->received != work->bytes.size())
                work->error = FI_ETRUNC;
            if (work->error != 0) liveness_.report_failure(*transfer.peer, work->error);
        }
        completed_.push_back(*work);
    }
    return true;
}

// Takes connections and frames, so that nobody who sends to this process or wants to end waits for its next call.
bool Network::serve_while_program_computes() {
    bool moved = false;
    for (Nanoseconds reads = timer_delay_ / time_per_extra_read; reads > 0; --reads) {
        for (Work *work = completed_.first(), *next; work && receiver_.may_set_aside(); work = next) {
            next = List<Work>::after(*work);
            if (work->kind != Work::Kind::incoming_frame) continue;
            completed_.remove(*work);
            receiver_.completed(static_cast<FrameBuffer&>(*work), Handler());
            moved = true;
        }
        receiver_.post_buffers();
        flush();
        moved |= collect();
    }
    return moved;
}

// Does what is due a few times a second.
void Network::make_round() {
    const Nanoseconds now = monotonic_time();
    if (now - last_round_ < idle_pace) return;
    directory_.for_each([&](Connection& connection) {
        sender_.repeat_kept(connection);
        sender_.follow_injections(connection);
    });
    presence_.drop_callers();
    sender_.release_spare_buffers();
    const Nanoseconds elapsed = now - std::exchange(last_round_, now);
    if (liveness_.make_round(elapsed)) ring();
    if (bulk_.note_round()) ring();
    faults_.make_round(elapsed);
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
    timer_.set(timer_delay_);
}

void Network::timer_ran_out() {
    guarded([&] {
        sender_.forget_injections();
        bool moved = flush();
        for (; collect(); flush()) moved = true;
        if (!std::exchange(polled_since_visit_, false)) moved |= serve_while_program_computes();
        make_round();
        if (moved) ring();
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
            return ring();
        arrivals_.watch_once(endpoint_.wait_descriptor());
    });
}

void Network::ring_on_arrival(Nanoseconds limit) {
    guarded([&] {
        polled_since_sleep_ = false;
        const int descriptor = endpoint_.wait_descriptor();
        if (!completed_.empty() || receiver_.has_set_aside() || bulk_.must_wind_up() ||
            (descriptor >= 0 && !endpoint_.may_wait()))
            return ring();
        if (descriptor >= 0) return arrivals_.watch_once(descriptor);
        sleep_ends_ = std::max(sleep_ends_, monotonic_time() + limit);
        set_timer(pace_without_wait_descriptor);
    });
}

void Network::begin_leaving() {
    guarded([&] {
        sender_.leaving = true;
        liveness_.forget_findings();
    });
}

// That data has left does not mean that it will arrive once this process is gone. So each peer must acknowledge it,
// or prove to be outside MPI. Sends what is due for that, and tells whether all is done.
bool Network::take_leave_of(Connection& connection) {
    if (connection.whereabouts != Connection::Whereabouts::assumed_in_mpi) return true;
    if (connection.has_fault) return false;
    if (connection.left_before && !connection.contact.ports) connection.last_needed.reset();  // none can ask it
    if (connection.receipt == Receipt::due && !connection.has_bulk() && !connection.left_before &&
        sender_.begin_packet(connection, {receipt_kind}, 0)) {
        connection.receipt = Receipt::requested;
        sender_.request_header(connection);
    }
    const bool all_acknowledged = !connection.filling && connection.frames_unacknowledged() == 0;
    if ((connection.left_before && !connection.has_bulk()) ||
        (connection.receipt == Receipt::requested && all_acknowledged))
        connection.receipt = Receipt::none;
    // Our word of leaving has the peer acknowledge at once, and tells it that our end is no fault.
    const bool must_tell = connection.peer_waits || (connection.settled && !connection.knows_we_leave &&
                                                     (connection.last_needed || !connection.left_before));
    if (must_tell) sender_.request_header(connection);
    return !must_tell && !connection.last_needed && connection.receipt == Receipt::none &&
           connection.frames_posted == 0 && !(connection.filling && connection.filling->needed);
}

bool Network::may_leave() {
    return guarded([&] {
        if (has_left_) return true;
        make_round();  // in an exit handler the progress thread has stopped already
        has_left_ = true;
        directory_.for_each([&](Connection& connection) { has_left_ &= take_leave_of(connection); });
        if (has_left_) presence_.leave_mpi();
        return has_left_;
    });
}

void Network::resume() {
    guarded([&] {
        if (std::exchange(has_left_, false)) {
            presence_.enter_mpi();
            start_progress_thread();
        }
        sender_.leaving = false;
        liveness_.forget_findings();
    });
}

}  // namespace tern::transport::fabric
