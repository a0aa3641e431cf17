#include "comm/ports.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <deque>
#include <limits>
#include <map>

#include "comm/collectives.hpp"
#include "comm/contacts.hpp"
#include "comm/environment.hpp"
#include "comm/intercommunicator.hpp"
#include "launch/local_socket.hpp"
#include "launch/text.hpp"
#include "p2p/batch.hpp"
#include "p2p/transfer.hpp"

namespace tern {
namespace {

constexpr ContextId door_id = 0;  // where every process takes knocks
constexpr int welcome_tag = 1;
constexpr int answer_tag = 2;

// The network notices that a process has ended only from the first packet after an introduction.
constexpr double seconds_between_probes = 1;

using PortNumber = std::uint64_t;
constexpr PortNumber probe_port = 0;  // such a knock is ignored

struct Knock {
    ProcessId client;
    ContextId id;  // for the rest of the conversation
    PortNumber port;
};

// The knocks that wait at each open port.
std::map<PortNumber, std::deque<Knock>>& open_ports() {
    static auto& ports = *new std::map<PortNumber, std::deque<Knock>>;
    return ports;
}

struct PortName {
    static PortName parse(std::string_view name) {
        const std::vector<std::string_view> parts = launch::split(name, ":");
        const auto number =
            parts.size() == 3 && parts[0] == "tern" ? launch::to_number<PortNumber>(parts[2]) : std::nullopt;
        if (number.value_or(probe_port) == probe_port)
            fail(ErrorClass::port, "\"{}\" is no port name from MPI_Open_port", name);
        const Contact contact(launch::from_hex(parts[1]));
        return {contact, contact.introduce(), *number};
    }

    Contact contact;
    ProcessId owner;
    PortNumber number;
};

auto own_port(const PortName& port) {
    const auto found = open_ports().find(port.number);
    if (port.owner != this_process() || found == open_ports().end())
        fail(ErrorClass::port, "the port has been closed, or another process opened it");
    return found;
}

// Sends without waiting for the partner.
template <class Value>
void tell(const LeaderLink& link, int tag, const Value& value) {
    if (Request* send = post_send(bytes_of(value), link.partner, {Channel::service, tag}, *link.context))
        abandon(*send);
}

Request& expect(const LeaderLink& link, int tag, bool& value) {
    return post_receive(bytes_of(value), link.partner, {Channel::service, tag}, *link.context);
}

void turn_away(const Knock& knock) { tell(LeaderLink::between_two(knock.id, knock.client), welcome_tag, false); }

// Runs from the first MPI_Open_port on, so that a knock at a closed port is answered too.
Task keep_door(Ref<Context> door) {
    Knock knock{};
    Batch batch(*door, {Channel::service, 0});
    while (true) {
        batch.receive(bytes_of(knock), any_source);
        co_await batch;
        if (const auto port = open_ports().find(knock.port); port != open_ports().end())
            port->second.push_back(knock);
        else if (knock.port != probe_port)
            turn_away(knock);
        signal_waiters();
    }
}

// After trouble the other members have left the call, and a partner may never come.
void require_whole(const Communicator& comm) {
    if (comm.is_troubled()) throw Error(*obstacle_to(comm, Channel::collective, proc_null));
}

LeaderLink wait_for_client(const Communicator& comm, std::string_view name, const std::function<void()>& check) {
    const PortName port = PortName::parse(name);
    while (true) {
        wait_until([&] { return require_whole(comm), check(), !own_port(port)->second.empty(); });
        std::deque<Knock>& waiting = own_port(port)->second;
        LeaderLink link = LeaderLink::between_two(waiting.front().id, waiting.front().client);
        waiting.pop_front();
        bool still_waits = false;
        Request& answer = expect(link, answer_tag, still_waits);
        if (answer.active()) tell(link, welcome_tag, true);
        wait_for(answer);
        answer.destroy();  // a client that has died waits no more
        if (still_waits) return link;
    }
}

double connect_seconds(const Info* info) {
    const auto text = info ? info->get("timeout") : std::nullopt;
    if (!text) return std::numeric_limits<double>::infinity();
    const int seconds = launch::to_number(*text).value_or(-1);
    if (seconds < 0) fail(ErrorClass::info_value, "timeout is \"{}\", which is no whole number of seconds", *text);
    return seconds;
}

LeaderLink wait_for_server(const Communicator& comm, std::string_view name, double seconds) {
    const PortName port = PortName::parse(name);
    LeaderLink link = LeaderLink::between_two(new_context_id(), port.owner);
    const LeaderLink door = LeaderLink::between_two(door_id, port.owner);
    tell(door, 0, Knock{this_process(), link.context->id(), port.number});

    bool welcome = false;
    Request& reply = expect(link, welcome_tag, welcome);
    const double deadline = wall_time() + seconds;
    const auto settled = [&] {
        return !reply.active() || comm.is_troubled() || engine.transport().unreachable(port.owner) ||
               wall_time() > deadline;
    };
    while (true) {
        const double next_probe = wall_time() + seconds_between_probes;
        wait_until([&] { return settled() || wall_time() > next_probe; });
        if (settled()) break;
        port.contact.introduce();
        tell(door, 0, Knock{this_process(), 0, probe_port});
    }
    if (reply.active()) {
        abandon(reply);
        tell(link, answer_tag, false);
        require_whole(comm);
        if (engine.transport().unreachable(port.owner))
            fail(ErrorClass::port, "the process that opened the port cannot be reached; it has probably ended");
        fail(ErrorClass::port, "nobody accepted at the port within the {} s that the info key \"timeout\" gives",
             static_cast<int>(seconds));
    }
    finish(reply);
    if (!welcome) fail(ErrorClass::port, "the port has been closed");
    tell(link, answer_tag, true);
    return link;
}

int checked_root(const Communicator& comm, int root) {
    if (root < 0 || root >= comm.size())
        fail(ErrorClass::root, "the root {} is not among the {} processes", root, comm.size());
    return root;
}

struct Greeting {
    ContextId id;
    Contact contact;
};

// Reads no byte past the greeting, since the program goes on using the socket.
Greeting swap_greetings(int socket, const Greeting& own) {
    const ErrnoKeeper keeper;
    const Unlocked unlocked;
    if (!launch::send_all(socket, {reinterpret_cast<const char*>(&own), sizeof own}))
        fail_with_errno(ErrorClass::other, "cannot write to the socket");
    Greeting other{};
    for (std::size_t done = 0; done < sizeof other;) {
        pollfd readable{socket, POLLIN, 0};
        poll(&readable, 1, -1);
        const ssize_t count = recv(socket, reinterpret_cast<char*>(&other) + done, sizeof other - done, MSG_DONTWAIT);
        if (count == 0) fail(ErrorClass::other, "the other end closed the socket without joining");
        if (count < 0 && errno != EAGAIN) fail_with_errno(ErrorClass::other, "cannot read from the socket");
        done += std::max<ssize_t>(count, 0);
    }
    return other;
}

}  // namespace

std::string open_port() {
    static constinit PortNumber last_number = 0;
    Session::require_any();
    const Contact contact = Contact::own();
    if (last_number == 0) {
        const Ref<Context> door = make<Context>(door_id, Group::range(this_process(), 1));
        start_task(keep_door(door), *door).detach();
    }
    open_ports().try_emplace(++last_number);
    return fmt::format("tern:{}:{}", launch::to_hex(contact.bytes()), last_number);
}

void close_port(std::string_view name) {
    Session::require_any();
    const auto port = own_port(PortName::parse(name));
    for (const Knock& knock : port->second) turn_away(knock);
    open_ports().erase(port);
    signal_waiters();
}

Ref<Communicator> accept_at_port(Communicator& comm, int root, const std::function<std::string_view()>& prepare,
                                 const std::function<void()>& check) {
    return join_sides(comm, checked_root(comm, root), [&] { return wait_for_client(comm, prepare(), check); });
}

Ref<Communicator> connect_to_port(Communicator& comm, int root, std::string_view name, const Info* info) {
    return join_sides(comm, checked_root(comm, root),
                      [&] { return wait_for_server(comm, name, connect_seconds(info)); });
}

Ref<Communicator> join_over_socket(int socket) {
    return join_sides(self_communicator(), 0, [socket] {
        const Greeting own{new_context_id(), Contact::own()};
        const Greeting other = swap_greetings(socket, own);
        return LeaderLink::between_two(std::min(own.id, other.id), other.contact.introduce());
    });
}

}  // namespace tern
