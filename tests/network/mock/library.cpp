// The wrappers of the fabric and of the objects that it leads to. The caller has one endpoint at a time.
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <map>

#include "mock.hpp"
#include "transport/fabric/frame.hpp"

namespace mock {
namespace {

constexpr std::size_t shortest_clogging_frame = 8'000;

fi_ops_fabric real_fabric;
fi_ops_domain real_domain;
fi_ops_cq real_queue;
fi_ops_msg real_messages;
fi_ops_tagged real_tagged;
fi_ops_rma real_accesses;
fi_ops real_endpoint;
std::size_t inject_size = 0;
bool is_unclogged = false;
bool has_dropped_out = false;

struct Pending {
    std::uint64_t direction;
    void* descriptor;
    std::size_t size;
};

// Never destroyed, since a thread of the caller may outlive our destructors.
auto& pending = *new std::map<void*, Pending>;  // by context
auto& noise = *new std::map<void*, Bytes>;      // likewise
auto& held_back = *new std::vector<fi_cq_msg_entry>;
auto& failures = *new std::vector<fi_cq_err_entry>;

template <class Post>
ssize_t post(std::uint64_t direction, const void* buffer, std::size_t size, void* descriptor, void* context,
             Post post_really) {
    require(!pending.contains(context), "a context is used once at a time");
    if (below(3) == 0 && show(Quirk::again)) return -FI_EAGAIN;
    if (show(Quirk::small)) {
        require(size <= small_message, "no message passes max_msg_size");
        const auto alike = [&](const auto& entry) { return entry.second.direction == direction; };
        if (std::count_if(pending.begin(), pending.end(), alike) == small_queue) return -FI_EAGAIN;
    }
    *static_cast<fi_context2*>(context) = {};  // it is the provider's to write in
    if (direction == FI_SEND && (show(Quirk::cut) || has_dropped_out)) {
        failures.push_back({.op_context = context, .err = FI_ECONNRESET});
    } else if (const ssize_t result = post_really(); result != 0) {
        return result;
    }
    use_region(descriptor, buffer, size, direction);
    pending[context] = {direction, descriptor, size};
    return 0;
}

// A second endpoint, which sends a message too long for any frame to the first peer. The receiver drops its connection.
class Stranger {
public:
    void open(fid_domain* domain, fi_info* info, fid_av* addresses) {
        fi_cq_attr attributes{.format = FI_CQ_FORMAT_MSG};
        require(real_domain.cq_open(domain, &attributes, &queue_, nullptr) == 0 &&
                    real_domain.endpoint(domain, info, &endpoint_, nullptr) == 0 &&
                    fi_ep_bind(endpoint_, &addresses->fid, 0) == 0 &&
                    fi_ep_bind(endpoint_, &queue_->fid, FI_TRANSMIT | FI_RECV) == 0 && fi_enable(endpoint_) == 0,
                "a second endpoint opens");
    }

    void act() {
        fi_cq_read(queue_, nullptr, 0);
        sent_ = sent_ || fi_send(endpoint_, message_, sizeof message_, nullptr, 0, &context_) == 0;
        if (sent_) show(Quirk::stranger);
    }

private:
    fid_cq* queue_;
    fid_ep* endpoint_;
    fi_context2 context_;
    char message_[small_message];
    bool sent_;
} stranger;

fid_av* address_table = nullptr;
auto& frames_sent = *new std::map<fi_addr_t, unsigned>;

void send_noise(fid_ep* endpoint, std::vector<Bytes> frames, fi_addr_t to) {
    for (Bytes& bytes : frames) {
        bytes.reserve(1);  // its address is its context
        if (real_messages.send(endpoint, bytes.data(), bytes.size(), nullptr, to, bytes.data()) != 0) return;
        show(Quirk::noise);
        void* context = bytes.data();
        noise[context] = std::move(bytes);
    }
}

bool is_too_early(int rank) {
    using Clock = std::chrono::steady_clock;
    static const Clock::time_point first_try = Clock::now();
    return show(Quirk::slow) && rank != 0 && Clock::now() - first_try <= std::chrono::seconds(6);
}

ssize_t send(fid_ep* endpoint, const void* buffer, std::size_t size, void* descriptor, fi_addr_t to, void* context) {
    tern::transport::fabric::FrameHeader header{};
    std::memcpy(&header, buffer, sizeof header);
    if (is_too_early(header.sender.rank)) return -FI_EAGAIN;
    return post(FI_SEND, buffer, size, descriptor, context, [&]() -> ssize_t {
        if (show(Quirk::forget) && header.acknowledged == 0 && header.number == frames_sent[to] && header.number < 2) {
            ++frames_sent[to];
            held_back.push_back({.op_context = context});
            return 0;
        }
        const std::span frame(static_cast<const std::byte*>(buffer), size);
        const bool noisy = has(Quirk::noise) && frames_sent[to] % 16 == 0;
        if (noisy) send_noise(endpoint, spoil(frame), to);
        const ssize_t result = real_messages.send(endpoint, buffer, size, nullptr, to, context);
        frames_sent[to] += result == 0;
        if (noisy && result == 0) send_noise(endpoint, {Bytes(frame.begin(), frame.end())}, to);  // a duplicate
        return result;
    });
}

ssize_t inject(fid_ep* endpoint, const void* buffer, std::size_t size, fi_addr_t to) {
    require(size <= inject_size, "no injected message passes inject_size");
    if (below(3) == 0 && show(Quirk::again)) return -FI_EAGAIN;
    has_dropped_out = show(Quirk::dropout);
    if (has_dropped_out) return 0;
    const ssize_t result = real_messages.inject(endpoint, buffer, size, to);
    counts.injections += result == 0;
    return result;
}

template <std::uint64_t direction>
ssize_t access(fid_ep* endpoint, const fi_msg_rma* message, std::uint64_t flags) {
    constexpr bool writes = direction == FI_WRITE;
    require(opened_as(Quirk::verbs) || opened_as(Quirk::cxi), "RDMA is used only where the adapter does it");
    require((flags & FI_COMPLETION) && (!writes || (flags & FI_DELIVERY_COMPLETE)), "a put completes at its target");
    const iovec& here = message->msg_iov[0];
    return post(direction, here.iov_base, here.iov_len, message->desc[0], message->context, [&] {
        fi_msg_rma plain = *message;
        plain.desc = nullptr;
        const ssize_t result = (writes ? real_accesses.writemsg : real_accesses.readmsg)(endpoint, &plain, flags);
        (writes ? counts.writes : counts.reads) += result == 0;
        return result;
    });
}

ssize_t receive(fid_ep* endpoint, void* buffer, std::size_t size, void* descriptor, fi_addr_t from, void* context) {
    return post(FI_RECV, buffer, size, descriptor, context,
                [&] { return real_messages.recv(endpoint, buffer, size, nullptr, from, context); });
}

ssize_t send_tagged(fid_ep* endpoint, const void* buffer, std::size_t size, void* descriptor, fi_addr_t to,
                    std::uint64_t tag, void* context) {
    return post(FI_SEND, buffer, size, descriptor, context,
                [&] { return real_tagged.send(endpoint, buffer, size, nullptr, to, tag, context); });
}

ssize_t receive_tagged(fid_ep* endpoint, void* buffer, std::size_t size, void* descriptor, fi_addr_t from,
                       std::uint64_t tag, std::uint64_t ignored, void* context) {
    return post(FI_RECV, buffer, size, descriptor, context,
                [&] { return real_tagged.recv(endpoint, buffer, size, nullptr, from, tag, ignored, context); });
}

void retire(void* context) {
    release_region(pending.at(context).descriptor);
    pending.erase(context);
}

bool is_clogged(const fi_cq_msg_entry& entry) {
    const Pending& work = pending.at(entry.op_context);
    return has(Quirk::clogged) && !is_unclogged && work.direction == FI_SEND && work.size >= shortest_clogging_frame;
}

ssize_t read_queue(fid_cq* queue, void* buffer, std::size_t room) {
    if (has(Quirk::stranger) && !frames_sent.empty()) stranger.act();
    fi_cq_msg_entry entry{};
    ssize_t result = 0;
    while ((result = real_queue.read(queue, &entry, 1)) == 1)
        if (noise.erase(entry.op_context) == 0) held_back.push_back(entry);
    if (fi_cq_err_entry error{}; result == -FI_EAVAIL && real_queue.readerr(queue, &error, 0) == 1)
        if (pending.contains(error.op_context)) failures.push_back(error);
    if (!failures.empty()) return -FI_EAVAIL;

    std::size_t count = 0;
    for (; count < room && !held_back.empty(); ++count) {
        if (show(Quirk::shuffle) && below(3) == 0) break;
        auto chosen = held_back.begin() + (has(Quirk::shuffle) ? below(held_back.size()) : 0);
        if (show(Quirk::clogged)) chosen = std::ranges::find_if_not(held_back, is_clogged);
        if (chosen == held_back.end()) break;
        retire(chosen->op_context);
        static_cast<fi_cq_msg_entry*>(buffer)[count] = *chosen;
        held_back.erase(chosen);
    }
    return count > 0 ? static_cast<ssize_t>(count) : -FI_EAGAIN;
}

ssize_t read_queue_patiently(fid_cq* queue, void* buffer, std::size_t room, const void* condition, int milliseconds) {
    require(!has(Quirk::blind), "only a queue with a wait object is waited on");
    if (held_back.empty()) real_queue.sread(queue, nullptr, 0, condition, milliseconds);
    return read_queue(queue, buffer, room);
}

ssize_t read_error(fid_cq* /*queue*/, fi_cq_err_entry* entry, std::uint64_t /*flags*/) {
    entry->op_context = failures.back().op_context;
    entry->err = failures.back().err;
    failures.pop_back();
    retire(entry->op_context);
    return 1;
}

int try_wait(fid_fabric* fabric, fid** objects, int count) {
    require(!has(Quirk::blind), "only a wait object is waited for");
    return std::ranges::all_of(held_back, is_clogged) && failures.empty() ? real_fabric.trywait(fabric, objects, count)
                                                                          : -FI_EAGAIN;
}

int open_queue(fid_domain* domain, fi_cq_attr* attributes, fid_cq** queue, void* context) {
    require(attributes->format == FI_CQ_FORMAT_MSG, "the mock knows the format of completions");
    require(!opened_as(Quirk::cxi) || attributes->size == 0, "cxi chooses the size of its queues");
    require(!(opened_as(Quirk::psm3) || opened_as(Quirk::opx)) || attributes->wait_obj == FI_WAIT_NONE,
            "nobody sleeps on a descriptor that only a poll signals");
    if (attributes->wait_obj != FI_WAIT_NONE && show(Quirk::blind)) return -FI_ENOSYS;
    if (const int result = real_domain.cq_open(domain, attributes, queue, context)) return result;
    fi_ops_cq& operations = patch((*queue)->ops, real_queue);
    operations.read = read_queue;
    operations.sread = read_queue_patiently;
    operations.readerr = read_error;
    return 0;
}

int open_address_table(fid_domain* domain, fi_av_attr* attributes, fid_av** table, void* context) {
    const int result = real_domain.av_open(domain, attributes, table, context);
    address_table = *table;
    return result;
}

int close_endpoint(fid* endpoint) {
    check_no_region_is_bound();
    while (!pending.empty()) retire(pending.begin()->first);
    held_back.clear();
    --counts.open_endpoints;
    return real_endpoint.close(endpoint);
}

int open_endpoint(fid_domain* domain, fi_info* info, fid_ep** endpoint, void* context) {
    if (info->ep_attr->type != FI_EP_RDM) return real_domain.endpoint(domain, info, endpoint, context);  // its own
    const Info real = real_offer(*info);
    if (has(Quirk::stranger)) stranger.open(domain, real.get(), address_table);
    if (const int result = real_domain.endpoint(domain, real.get(), endpoint, context)) return result;
    ++counts.open_endpoints;
    inject_size = info->tx_attr->inject_size;
    patch((*endpoint)->fid.ops, real_endpoint).close = close_endpoint;
    fi_ops_rma& accesses = patch((*endpoint)->rma, real_accesses);
    accesses.readmsg = access<FI_READ>;
    accesses.writemsg = access<FI_WRITE>;
    fi_ops_msg& messages = patch((*endpoint)->msg, real_messages);
    messages.send = send;
    messages.inject = inject;
    messages.recv = receive;
    fi_ops_tagged& tagged = patch((*endpoint)->tagged, real_tagged);
    tagged.send = send_tagged;
    tagged.recv = receive_tagged;
    return 0;
}

int open_domain(fid_fabric* fabric, fi_info* info, fid_domain** domain, void* context) {
    if (const int result = admit_domain(*info)) return result;
    if (const int result = real_fabric.domain(fabric, real_offer(*info).get(), domain, context)) return result;
    fi_ops_domain& operations = patch((*domain)->ops, real_domain);
    operations.av_open = open_address_table;
    operations.cq_open = open_queue;
    operations.endpoint = open_endpoint;
    fake_registration(**domain, info->domain_attr->mr_mode);
    return 0;
}

}  // namespace
}  // namespace mock

void mock_unclog() { mock::is_unclogged = true; }

int fi_fabric(fi_fabric_attr* attributes, fid_fabric** fabric, void* context) {
    fi_fabric_attr real = *attributes;
    mock::make_real(real);
    if (const int result = REAL(fi_fabric)(&real, fabric, context)) return result;
    fi_ops_fabric& operations = mock::patch((*fabric)->ops, mock::real_fabric);
    operations.domain = mock::open_domain;
    operations.trywait = mock::try_wait;
    return 0;
}

fi_info* fi_dupinfo(const fi_info* info) { return REAL(fi_dupinfo)(info); }
void fi_freeinfo(fi_info* info) { REAL(fi_freeinfo)(info); }
const char* fi_strerror(int error) { return REAL(fi_strerror)(error); }
