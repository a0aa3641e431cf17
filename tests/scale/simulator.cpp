#include "simulator.hpp"

#include <fmt/core.h>
#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <deque>
#include <queue>
#include <stdexcept>
#include <unordered_map>

#include "p2p/batch.hpp"
#include "protocol/sending.hpp"
#include "transport/shared_segment.hpp"

using namespace tern;
using transport::SharedSegment;

namespace scale {
namespace {

// Even a run that drops payloads moves these, as they may be sizes or the names of segments.
constexpr Count longest_control_message = 256;
constexpr Count most_segments = 1 << 20;

std::byte* reserve(Count bytes) {
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) throw std::runtime_error("cannot reserve address space");
    return static_cast<std::byte*>(memory);
}

std::byte* segment_memory() {
    static std::byte* const memory = reserve(most_segments * SharedSegment::size);
    return memory;
}

struct PretendedContext final : Context {
    using Context::Context;
};

struct Rank {
    int number;
    int node;
    launch::Location location;
    double clock = 0;
    int step = 0;
    Count copied = 0;
    Count memory = 0;
    std::vector<int> remote_peers;  // with repetitions
    Ref<Context> context;
    Request* call = nullptr;
};

struct Node {
    double sends_until = 0, receives_until = 0;
    Count bytes_in = 0, messages_in = 0, bytes_across = 0, messages_across = 0;
};

struct Transfer {
    bool is_remote() const { return sender->node != receiver->node; }
    bool is_eager() const { return bytes <= eager_limit; }

    Rank *sender = nullptr, *receiver = nullptr;
    Transfer* next = nullptr;  // between the same ranks
    Request *send = nullptr, *receive = nullptr;
    Sink* sink = nullptr;
    std::vector<std::byte> payload;
    Count bytes = -1;  // until it is sent
    std::uint32_t note = 0;
    int step = 0;
    double sent_at = 0;
    bool is_early = false;
};

struct Segment {
    Rank* owner;
    int users;
    Count filled = 0;
    int socket;                                // of the last writer
    std::vector<std::pair<int, int>> readers;  // each cache group, and its first rank to read since then
};

class Simulator {
public:
    Simulator(const Cluster& cluster, Payloads payloads);
    Counts run(const std::function<coll::Collective(Context&)>& describe);

    void send(Batch& batch, const Buffer& buffer, int destination);
    void receive(Batch& batch, const Buffer& buffer, int source, Sink* sink);

    SharedSegment::Name take_segment(int users);
    void let_go(SharedSegment::Name name);
    void touch(const void* address, Count bytes, bool writes);

    // Tells whether to move the bytes.
    bool charge_copy(Count bytes) {
        if (is_bookkeeping_) return true;
        current_->clock += cost::copy_per_byte * static_cast<double>(bytes);
        current_->copied += bytes;
        return moves(bytes);
    }
    void charge_memory(Count bytes) {
        if (!is_bookkeeping_) charge_memory(*current_, bytes);
    }

    launch::Job job;

private:
    struct Event {
        bool operator<(const Event& other) const { return std::tie(time, number) > std::tie(other.time, other.number); }

        double time;
        Count number;
        void (Simulator::*happen)(Transfer&, double time);
        Transfer* transfer;
    };

    bool moves(Count bytes) const { return payloads_ == Payloads::moved || bytes <= longest_control_message; }
    void become(Rank& rank) { current_ = &rank, job.rank = rank.number, job.machine = rank.node; }
    void schedule(double time, void (Simulator::*happen)(Transfer&, double), Transfer& transfer) {
        events_.push({time, ++events_made_, happen, &transfer});
    }
    void charge_memory(Rank& rank, Count bytes) { counts_.memory = std::max(counts_.memory, rank.memory += bytes); }
    // What `work` copies or allocates is the simulator's own.
    template <class Work>
    void keep_books(Work work) {
        is_bookkeeping_ = true;
        work();
        is_bookkeeping_ = false;
    }
    Request& add_request(Batch& batch, const Buffer& buffer);
    Transfer& match(Rank& sender, Rank& receiver, bool sends);
    void meet(Transfer& transfer);
    void depart(Transfer& transfer, double time);
    void reach_node(Transfer& transfer, double time);
    void arrive(Transfer& transfer, double time);
    void deliver(Transfer& transfer, double time);
    void complete(Rank& rank, Request& request, double time);
    Counts finish();

    Payloads payloads_;
    Counts counts_;
    std::vector<Rank> ranks_;
    std::vector<Node> nodes_;
    std::vector<Segment> segments_;
    std::vector<Count> free_segments_;
    std::unordered_map<Count, std::pair<Transfer*, Transfer*>> unmatched_;  // the first and last of each pair of ranks
    std::priority_queue<Event> events_;
    Count events_made_ = 0;
    Rank* current_ = nullptr;
    bool is_bookkeeping_ = false;
};

constinit Simulator* running = nullptr;

double latency_of(const Transfer& transfer) {
    const launch::Location from = transfer.sender->location, to = transfer.receiver->location;
    if (transfer.is_remote()) return cost::network_latency;
    return from.cache == to.cache     ? cost::cache_latency
           : from.socket == to.socket ? cost::socket_latency
                                      : cost::node_latency;
}

double wire_time(const Transfer& transfer) {
    return std::max(cost::wire_per_message, cost::wire_per_byte * static_cast<double>(transfer.bytes));
}

// The pieces of an eager message are on their way while the others are being copied.
double time_to_copy_later_pieces(const Transfer& transfer) {
    return transfer.is_eager()
               ? cost::copy_per_byte * static_cast<double>(std::max(transfer.bytes - longest_piece, Count{0}))
               : 0;
}

Simulator::Simulator(const Cluster& cluster, Payloads payloads)
    : job{.size = cluster.size(), .crowded = cluster.is_crowded, .placement = cluster.placement},
      payloads_(payloads),
      nodes_(cluster.placement.machine_count()) {
    job.local_size = nodes_.size() == 1 ? job.size : 0;
    for (int index = 0; index < job.placement.most_ranks(); ++index) job.locations.push_back(cluster.location(index));
    for (int rank = 0; rank < job.size; ++rank) {
        const auto [node, index] = job.placement.seat_of(rank);
        ranks_.push_back({rank, node, job.locations[index]});
    }
}

Counts Simulator::run(const std::function<coll::Collective(Context&)>& describe) {
    static ContextId contexts_made = 0;
    const Ref<Group> world = Group::range({job.id, 0}, job.size);
    for (Rank& rank : ranks_) {
        become(rank);
        rank.context = make<PretendedContext>(++contexts_made * shard_count * channel_count, world);
        keep_books([&] { rank.call = &engine.first_shard().create_request(Phase::running); });
        describe(*rank.context).task(coll::Form::nonblocking).start(*rank.call);
        resume_ready_tasks(engine.first_shard(), Runner::program);
    }
    while (!events_.empty()) {
        const Event event = events_.top();
        events_.pop();
        (this->*event.happen)(*event.transfer, event.time);
    }
    return finish();
}

Counts Simulator::finish() {
    for (const Rank& rank : ranks_)
        if (rank.call->error)
            throw std::runtime_error(fmt::format("rank {}: {}", rank.number, rank.call->error->what()));
    for (Rank& rank : ranks_) {
        if (rank.call->active()) throw std::runtime_error(fmt::format("rank {} hangs", rank.number));
        rank.call->destroy();
        std::ranges::sort(rank.remote_peers);
        const auto peers = std::unique(rank.remote_peers.begin(), rank.remote_peers.end()) - rank.remote_peers.begin();
        counts_.remote_peers = std::max(counts_.remote_peers, static_cast<int>(peers));
        counts_.microseconds = std::max(counts_.microseconds, rank.clock / 1000);
        counts_.steps = std::max(counts_.steps, rank.step);
        counts_.bytes_copied = std::max(counts_.bytes_copied, rank.copied);
    }
    if (!unmatched_.empty()) throw std::runtime_error("a message was never received");
    if (free_segments_.size() != segments_.size()) throw std::runtime_error("a shared segment is still held");
    for (const Node& node : nodes_) {
        counts_.bytes_into_node = std::max(counts_.bytes_into_node, node.bytes_in);
        counts_.messages_into_node = std::max(counts_.messages_into_node, node.messages_in);
        counts_.bytes_across_sockets = std::max(counts_.bytes_across_sockets, node.bytes_across);
        counts_.messages_across_sockets = std::max(counts_.messages_across_sockets, node.messages_across);
        counts_.bytes_between_nodes += node.bytes_in;
    }
    return counts_;
}

// Messages.

Request& Simulator::add_request(Batch& batch, const Buffer& buffer) {
    Request* request = nullptr;
    keep_books([&] { request = &engine.first_shard().create_request(Phase::running); });
    request->set_buffer(buffer);
    request->status = {};
    batch.adopt(*request);
    return *request;
}

// The oldest transfer between the two that lacks this end, or a new one.
Transfer& Simulator::match(Rank& sender, Rank& receiver, bool sends) {
    const auto [entry, is_new] = unmatched_.try_emplace(Count{sender.number} * job.size + receiver.number);
    auto& [first, last] = entry->second;
    if (!is_new && (first->bytes < 0) == sends) {
        Transfer& oldest = *first;
        if (!(first = first->next)) unmatched_.erase(entry);
        return oldest;
    }
    auto* transfer = new Transfer{&sender, &receiver};
    (is_new ? first : last->next) = transfer;
    return *(last = transfer);
}

void Simulator::send(Batch& batch, const Buffer& buffer, int destination) {
    Rank &sender = *current_, &receiver = ranks_.at(destination);
    Transfer& transfer = match(sender, receiver, true);
    transfer.bytes = buffer.bytes();
    transfer.note = batch.label.note;
    transfer.step = sender.step + 1;
    sender.clock += transfer.is_remote() ? cost::network_call : cost::local_call;
    Node& node = nodes_[receiver.node];
    if (transfer.is_remote()) {
        node.bytes_in += transfer.bytes, ++node.messages_in;
        if (sender.remote_peers.empty() || sender.remote_peers.back() != destination) {
            sender.remote_peers.push_back(destination);
            receiver.remote_peers.push_back(sender.number);
        }
    } else if (sender.location.socket != receiver.location.socket) {
        node.bytes_across += transfer.bytes, ++node.messages_across;
    }
    if (transfer.is_eager()) {
        if (charge_copy(transfer.bytes)) transfer.payload.resize(transfer.bytes);
        keep_books([&] { buffer.pack(0, transfer.payload); });
        transfer.sent_at = sender.clock;
        schedule(sender.clock - time_to_copy_later_pieces(transfer), &Simulator::depart, transfer);
        return;
    }
    transfer.send = &add_request(batch, buffer);
    transfer.sent_at = sender.clock;
    if (transfer.receive) meet(transfer);
}

void Simulator::receive(Batch& batch, const Buffer& buffer, int source, Sink* sink) {
    Transfer& transfer = match(ranks_.at(source), *current_, false);
    transfer.receive = &add_request(batch, buffer);
    transfer.sink = sink;
    if (transfer.send) meet(transfer);
    if (transfer.is_early) schedule(current_->clock, &Simulator::deliver, transfer);
}

// A long message leaves once its receiver has heard of it and answered.
void Simulator::meet(Transfer& transfer) {
    const double answered = std::max(transfer.sent_at + latency_of(transfer), current_->clock);
    schedule(answered + latency_of(transfer), &Simulator::depart, transfer);
}

void Simulator::depart(Transfer& transfer, double time) {
    if (!transfer.is_remote()) return schedule(time + latency_of(transfer), &Simulator::arrive, transfer);
    double& busy_until = nodes_[transfer.sender->node].sends_until;
    const double start = std::max(time, busy_until);
    busy_until = start + wire_time(transfer);
    schedule(start + cost::network_latency, &Simulator::reach_node, transfer);
}

void Simulator::reach_node(Transfer& transfer, double time) {
    double& busy_until = nodes_[transfer.receiver->node].receives_until;
    busy_until = std::max(time, busy_until) + wire_time(transfer);
    schedule(busy_until, &Simulator::arrive, transfer);
}

void Simulator::arrive(Transfer& transfer, double time) {
    if (transfer.receive) return deliver(transfer, time);
    transfer.is_early = true;
    charge_memory(*transfer.receiver, transfer.bytes);
}

void Simulator::deliver(Transfer& transfer, double time) {
    const std::unique_ptr<Transfer> owned(&transfer);
    Rank& receiver = *transfer.receiver;
    Request& receive = *transfer.receive;
    if (transfer.bytes != receive.buffer().bytes() && transfer.bytes != sizeof(Count))
        throw std::runtime_error(fmt::format("rank {} sent {} bytes, but rank {} expected {}", transfer.sender->number,
                                             transfer.bytes, receiver.number, receive.buffer().bytes()));
    become(receiver);
    time = std::max(time, transfer.sent_at + latency_of(transfer));
    receiver.clock = std::max(receiver.clock, time - time_to_copy_later_pieces(transfer)) +
                     (transfer.is_remote() ? cost::network_call : cost::local_call);
    receiver.step = std::max(receiver.step, transfer.step);
    if (transfer.is_early) charge_memory(receiver, -transfer.bytes);
    // The buffer of a long message is read as late as it may be, and the network writes it with no copy.
    if (transfer.send && moves(transfer.bytes)) {
        transfer.payload.resize(transfer.bytes);
        keep_books([&] { transfer.send->buffer().pack(0, transfer.payload); });
    }
    if (transfer.sink) {
        transfer.sink->consume(0,
                               moves(transfer.bytes) ? transfer.payload : std::span(phantom_buffer(), transfer.bytes));
    } else {
        if (transfer.is_eager() || !transfer.is_remote()) charge_copy(transfer.bytes);
        keep_books([&] { receive.buffer().unpack(0, transfer.payload); });
    }
    receive.note = transfer.note;
    receive.length = receive.status.bytes = transfer.bytes;
    receive.status.source = transfer.sender->number;
    const double end = transfer.is_remote() ? time : receiver.clock;
    complete(receiver, receive, time);
    if (transfer.send) complete(*transfer.sender, *transfer.send, end);
}

void Simulator::complete(Rank& rank, Request& request, double time) {
    become(rank);
    rank.clock = std::max(rank.clock, time);
    request.complete();
    resume_ready_tasks(engine.first_shard(), Runner::program);
}

// Shared segments.

SharedSegment::Name Simulator::take_segment(int users) {
    if (free_segments_.empty()) {
        if (std::ssize(segments_) == most_segments) throw std::runtime_error("too many shared segments");
        free_segments_.push_back(std::ssize(segments_));
        segments_.emplace_back();
    }
    const Count number = free_segments_.back();
    if (users > 0) free_segments_.pop_back();
    segments_[number] = {.owner = current_, .users = users, .socket = current_->location.socket};
    return {number, 0};
}

void Simulator::let_go(SharedSegment::Name name) {
    Segment& segment = segments_.at(name.place);
    if (--segment.users < 0) throw std::runtime_error("a shared segment has more users than it was taken for");
    if (segment.users > 0) return;
    charge_memory(*segment.owner, -segment.filled);
    free_segments_.push_back(name.place);
}

void Simulator::touch(const void* address, Count bytes, bool writes) {
    const auto offset = reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(segment_memory());
    if (offset / SharedSegment::size >= segments_.size() || bytes == 0) return;
    Segment& segment = segments_[offset / SharedSegment::size];
    const Count end = static_cast<Count>(offset % SharedSegment::size) + bytes;
    if (segment.users == 0 || segment.owner->node != current_->node || end > SharedSegment::capacity)
        throw std::runtime_error(fmt::format("rank {} touches shared memory that is not its to use", current_->number));
    if (end > segment.filled) charge_memory(*segment.owner, end - std::exchange(segment.filled, end));

    const auto [socket, cache] = current_->location;
    auto first = std::ranges::find(segment.readers, cache, &std::pair<int, int>::first);
    if (first == segment.readers.end()) first = segment.readers.insert(first, {cache, current_->number});
    if (socket != segment.socket && first->second == current_->number) nodes_[current_->node].bytes_across += bytes;
    if (!writes || end < segment.filled) return;
    segment.socket = socket;
    segment.readers.clear();
}

template <class Combine>
void combine_items(const void* left, const void* right, void* out, Count count, Combine combine) {
    using Item = std::uint32_t;
    running->touch(out, count * Count{sizeof(Item)}, true);
    if (!running->charge_copy(count * Count{sizeof(Item)})) return;
    for (Count i = 0; i < count; ++i)
        static_cast<Item*>(out)[i] = combine(static_cast<const Item*>(left)[i], static_cast<const Item*>(right)[i]);
}

void add(const void* left, const void* right, void* out, Count count) {
    combine_items(left, right, out, count, std::plus());
}

void compose_items(const void* left, const void* right, void* out, Count count) {
    combine_items(left, right, out, count, compose);
}

}  // namespace

// Of maps from x to a x + b, modulo 2^16. Each `a` is made odd, so that no operand is ever multiplied away.
std::uint32_t compose(std::uint32_t left, std::uint32_t right) {
    const std::uint32_t factor = right >> 16 | 1;
    return (left >> 16 | 1) * factor << 16 | ((left * factor + right) & 0xffff);
}

Op& composition() {
    static const auto& op = *new Ref(make<Op>(UserFunction{}, false));
    return *op;
}

std::byte* phantom_buffer() {
    static std::byte* const memory = reserve(Count{1} << 40);
    return memory;
}

Counts simulate(const Cluster& cluster, Payloads payloads, const std::function<coll::Collective(Context&)>& describe) {
    const Locked locked;
    Simulator simulator(cluster, payloads);
    running = &simulator;
    const Counts counts = simulator.run(describe);
    running = nullptr;
    madvise(segment_memory(), most_segments * SharedSegment::size, MADV_DONTNEED);
    return counts;
}

}  // namespace scale

// The stand-ins, by the linker's names. A method's object is its first parameter.

using scale::running;

// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-reserved-identifier)
#define STAND_IN(symbol, result, ...)                           \
    result __real_##symbol(__VA_ARGS__) asm("__real_" #symbol); \
    result __wrap_##symbol(__VA_ARGS__) asm("__wrap_" #symbol); \
    result __wrap_##symbol(__VA_ARGS__)

// clang-format off
STAND_IN(_ZN4tern6launch3jobEv, const launch::Job*) { return &running->job; }
STAND_IN(_ZN4tern12this_processEv, ProcessId) { return {running->job.id, running->job.rank}; }

STAND_IN(_ZN4tern5Batch4sendERKNS_6BufferEi, void, Batch& batch, const Buffer& buffer, int destination) {
    if (destination != proc_null) running->send(batch, buffer, destination);
}
STAND_IN(_ZN4tern5Batch7receiveERKNS_6BufferEiPNS_4SinkE, void, Batch& batch, const Buffer& buffer, int source, Sink* sink) {
    if (source != proc_null) running->receive(batch, buffer, source, sink);
}

STAND_IN(_ZN4tern9transport13SharedSegment3UseC1Ei, void) {}
STAND_IN(_ZN4tern9transport13SharedSegment3UseD1Ev, void) {}
STAND_IN(_ZNK4tern9transport13SharedSegment3Use4takeEi, SharedSegment::Name, void*, int users) {
    return running->take_segment(users);
}
STAND_IN(_ZNK4tern9transport13SharedSegment3Use6let_goENS1_4NameE, void, void*, SharedSegment::Name name) {
    running->let_go(name);
}
STAND_IN(_ZNK4tern9transport13SharedSegment3Use4dataENS1_4NameE, void*, void*, SharedSegment::Name name) {
    return scale::segment_memory() + name.place * SharedSegment::size;
}

STAND_IN(_ZN4tern4copyERKNS_6BufferES2_, void, const Buffer& from, const Buffer& to) {
    if (running->charge_copy(std::min(from.bytes(), to.bytes()))) __real__ZN4tern4copyERKNS_6BufferES2_(from, to);
}
STAND_IN(_ZN4tern4copyERKNS_6BufferElS2_ll, void, const Buffer& from, Count there, const Buffer& to, Count here, Count bytes) {
    if (running->charge_copy(bytes)) __real__ZN4tern4copyERKNS_6BufferElS2_ll(from, there, to, here, bytes);
}
STAND_IN(_ZNK4tern6Buffer4packElSt4spanISt4byteLm18446744073709551615EE, void, const Buffer& from, Count offset, std::span<std::byte> to) {
    running->touch(to.data(), std::ssize(to), true);
    if (running->charge_copy(std::ssize(to))) __real__ZNK4tern6Buffer4packElSt4spanISt4byteLm18446744073709551615EE(from, offset, to);
}
STAND_IN(_ZNK4tern6Buffer6unpackElSt4spanIKSt4byteLm18446744073709551615EE, void, const Buffer& to, Count offset, std::span<const std::byte> from) {
    running->touch(from.data(), std::ssize(from), false);
    if (running->charge_copy(std::ssize(from))) __real__ZNK4tern6Buffer6unpackElSt4spanIKSt4byteLm18446744073709551615EE(to, offset, from);
}
STAND_IN(_ZNK4tern2Op11find_kernelENS_10PredefinedE, Kernel, const Op& op, Predefined element) {
    return op.which() == PredefinedOp::null || element == Predefined::null ? nullptr : scale::add;
}
STAND_IN(_ZNK4tern2Op5applyEPKvPvlRNS_8DatatypeE, void, const Op& op, const void* in, void* inout, Count count, Datatype&) {
    (op.commutative() ? scale::add : scale::compose_items)(in, inout, inout, count);
}

// Scratch is all that the collectives allocate as an array.
STAND_IN(_Znam, void*, std::size_t bytes) {
    void* memory = __real__Znam(bytes);
    if (running) running->charge_memory(static_cast<Count>(malloc_usable_size(memory)));
    return memory;
}
STAND_IN(_ZdaPv, void, void* memory) {
    if (running) running->charge_memory(-static_cast<Count>(malloc_usable_size(memory)));
    __real__ZdaPv(memory);
}
// clang-format on
// NOLINTEND(bugprone-macro-parentheses, bugprone-reserved-identifier)
