#include "transport/fabric/endpoint.hpp"

#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <sys/resource.h>

#include "base/error.hpp"
#include "launch/machine.hpp"
#include "launch/text.hpp"
#include "survey/footprint.hpp"
#include "transport/fabric/adapters.hpp"
#include "transport/fabric/frame.hpp"
#include "transport/fabric/interfaces.hpp"
#include "transport/fabric/startup.hpp"

namespace tern::transport::fabric {
namespace {

constexpr std::size_t completions_per_read = 32;
// What an adapter takes inline. rxm offers to inject more, but only by the copy that a send makes too.
constexpr std::size_t longest_injection = 192;
// Any read of the queue may accept a connection, and a look for closed standard streams is a system call. So it is left
// out between the reads of a spinning wait, which follow each other sooner than a program can return and close one.
constexpr Nanoseconds longest_gap_in_spin = 250;

// Adapts an owner to a function that returns a new resource through a pointer.
template <class Resource, class Open>
int open_into(Owned<Resource>& owner, Open open) {
    Resource* resource = nullptr;
    const int result = open(&resource);
    if (result == 0) owner.reset(resource);
    return result;
}

void* descriptor_of(const Work& work) { return work.region ? fi_mr_desc(work.region) : nullptr; }
void* context_of(Work& work) { return static_cast<fi_context2*>(&work); }
Work& work_of(void* context) { return static_cast<Work&>(*static_cast<fi_context2*>(context)); }

bool accepted(ssize_t result, std::string_view action) {
    if (result < 0 && result != -FI_EAGAIN) check(result, action);
    return result >= 0;
}

std::string name_of(const fi_info& offer) {
    return fmt::format("{} on {}", offer.fabric_attr->prov_name, offer.domain_attr->name);
}

std::string unused_adapter() {
    const bool was_chosen = !launch::variable("FI_PROVIDER").empty() || is_interface_chosen();
    const std::string adapter = was_chosen ? "" : active_rdma_adapter();
    if (adapter.empty()) return {};
    return fmt::format("{} is up, but libfabric offers no provider for it (FI_LOG_LEVEL=info makes it say why)",
                       adapter);
}

}  // namespace

Endpoint::Endpoint(const launch::Job& job, int least_standing) {
    launch::plug_standard_streams();
    StartupScope scope(job);
    scope.choose_cache_monitor();
    for (const Info& offer : find_offers(job, least_standing)) {
        try {
            open(*offer, job);
        } catch (const Error& error) {
            if (setback_.empty()) setback_ = fmt::format("{} does not open: {}", name_of(*offer), error.what());
            endpoint_.reset();
            queue_.reset();
            addresses_.reset();
            domain_.reset();
            fabric_.reset();
            continue;
        }
        if (setback_.empty() && least_standing == 0 && provider().uses_sockets()) setback_ = unused_adapter();
        return;
    }
    throw Error(ErrorClass::other, setback_);
}

void Endpoint::open(const fi_info& offer, const launch::Job& job) {
    info_ = with_rdma(offer);
    provider_ = &Provider::of(offer);
    plan_pinning(job);
    max_injected_size_ = std::min(info_->tx_attr->inject_size, longest_injection);
    injectable_peers_ = provider().is_verbs ? peers_with_reserved_completions(job) : FI_ADDR_NOTAVAIL;
    dialect_ = info_->fabric_attr->prov_name;
    if (provider().uuid_variable) dialect_ += launch::variable(provider().uuid_variable);
    if (provider().is_rxm() && job.tolerates_failures) dialect_ += " with long buffers";  // rxm wants equal ones

    fi_av_attr table{.type = FI_AV_TABLE};
    check(open_into(fabric_, [&](auto** out) { return library().fabric(info_->fabric_attr, out, nullptr); }),
          "open the fabric");
    check(open_into(domain_, [&](auto** out) { return fi_domain(fabric_.get(), info_.get(), out, nullptr); }),
          "open the domain");
    check(open_into(addresses_, [&](auto** out) { return fi_av_open(domain_.get(), &table, out, nullptr); }),
          "make an address table");
    open_queue();
    check(open_into(endpoint_, [&](auto** out) { return fi_endpoint(domain_.get(), info_.get(), out, nullptr); }),
          "make an endpoint");
    check(fi_ep_bind(endpoint_.get(), &addresses_->fid, 0), "bind the address table");
    check(fi_ep_bind(endpoint_.get(), &queue_->fid, FI_TRANSMIT | FI_RECV), "bind the completion queue");
    check(fi_enable(endpoint_.get()), "enable the endpoint");
}

// rxm registers its send buffers at the first send, and if that fails asks for ever to try again. So the room for them
// is made sure of beforehand, and kept from the program's buffers.
void Endpoint::plan_pinning(const launch::Job& job) {
    max_registered_size_ = SIZE_MAX;
    if (!provider().is_verbs) return;
    rlimit limits{};
    getrlimit(RLIMIT_MEMLOCK, &limits);
    limits.rlim_cur = limits.rlim_max;
    setrlimit(RLIMIT_MEMLOCK, &limits);
    const std::optional<PinningLimit> limit = PinningLimit::of_this_process(job);
    if (!limit) return;
    if (limit->bytes < limit->reserve)
        fail(ErrorClass::other, "ulimit -l allows {} KiB, and it needs {}", limit->bytes / 1_KiB,
             limit->reserve / 1_KiB);
    max_registered_size_ = limit->share();
}

// Wait objects are optional for a provider. The size is left to it, since cxi sizes its adapter's queues by that.
void Endpoint::open_queue() {
    fi_cq_attr attributes{.format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_FD};
    const auto open = [&](fid_cq** out) { return fi_cq_open(domain_.get(), &attributes, out, nullptr); };
    if (provider().signals_arrivals && open_into(queue_, open) == 0 &&
        fi_control(&queue_->fid, FI_GETWAIT, &wait_descriptor_) == 0)
        return;
    wait_descriptor_ = -1;
    attributes = {.format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_NONE};
    check(open_into(queue_, open), "make a completion queue");
}

std::string Endpoint::name() const { return name_of(*info_); }

std::string Endpoint::own_address() const {
    std::string address(max_address_size, '\0');
    std::size_t size = address.size();
    check(fi_getname(&endpoint_->fid, address.data(), &size), "tell the endpoint's address");
    address.resize(size);
    return address;
}

// The provider takes no length with an address, and reads as much as its format says. Hence the padded copies.
fi_addr_t Endpoint::insert(std::string_view address) {
    std::string padded(address);
    padded.resize(max_address_size);
    fi_addr_t index = FI_ADDR_NOTAVAIL;
    const int inserted = fi_av_insert(addresses_.get(), padded.data(), 1, &index, 0, nullptr);
    if (inserted != 1) check(inserted == 0 ? -FI_EINVAL : inserted, "use another process's address");
    return index;
}

std::string Endpoint::describe(std::string_view address) const {
    std::string padded(address);
    padded.resize(max_address_size);
    char text[256] = {};
    std::size_t size = sizeof text - 1;
    fi_av_straddr(addresses_.get(), padded.data(), text, &size);
    return text;
}

std::optional<Region> Endpoint::register_memory(std::span<const std::byte> bytes, std::uint64_t access) {
    const int mode = info_->domain_attr->mr_mode;
    Region region;
    if (!(mode & FI_MR_LOCAL) && !(access & (FI_REMOTE_READ | FI_REMOTE_WRITE))) return region;
    const int result = open_into(region, [&](fid_mr** out) {
        return fi_mr_reg(domain_.get(), bytes.data(), bytes.size(), access, 0, ++regions_made_, 0, out, nullptr);
    });
    if (result != 0) return {};
    if ((mode & FI_MR_ENDPOINT) &&
        (fi_mr_bind(region.get(), &endpoint_->fid, 0) != 0 || fi_mr_enable(region.get()) != 0))
        return {};
    return region;
}

RemoteBuffer Endpoint::as_seen_by_peers(const Region& region, const std::byte* start) const {
    const bool counts_from_zero = !(info_->domain_attr->mr_mode & FI_MR_VIRT_ADDR);
    return {counts_from_zero ? 0 : reinterpret_cast<std::uintptr_t>(start), fi_mr_key(region.get())};
}

bool Endpoint::try_send(Work& work, fi_addr_t destination) {
    // Providers make their pools of buffers for the first send.
    const survey::Footprint::Scope counted(has_sent_ ? nullptr : survey::network_footprint);
    const bool sent = accepted(fi_send(endpoint_.get(), work.bytes.data(), work.bytes.size(), descriptor_of(work),
                                       destination, context_of(work)),
                               "send");
    has_sent_ |= sent;
    return sent;
}

bool Endpoint::try_receive(Work& work) {
    return accepted(fi_recv(endpoint_.get(), work.bytes.data(), work.bytes.size(), descriptor_of(work), FI_ADDR_UNSPEC,
                            context_of(work)),
                    "receive");
}

bool Endpoint::try_send_tagged(Work& work, fi_addr_t destination, std::uint64_t tag) {
    return accepted(fi_tsend(endpoint_.get(), work.bytes.data(), work.bytes.size(), descriptor_of(work), destination,
                             tag, context_of(work)),
                    "send");
}

bool Endpoint::try_receive_tagged(Work& work, std::uint64_t tag) {
    return accepted(fi_trecv(endpoint_.get(), work.bytes.data(), work.bytes.size(), descriptor_of(work), FI_ADDR_UNSPEC,
                             tag, 0, context_of(work)),
                    "receive");
}

bool Endpoint::try_access(Work& work, fi_addr_t peer, RemoteBuffer there) {
    const iovec here{work.bytes.data(), work.bytes.size()};
    void* descriptor = descriptor_of(work);
    const fi_rma_iov remote{there.address, work.bytes.size(), there.key};
    const fi_msg_rma message{&here, &descriptor, 1, peer, &remote, 1, context_of(work)};
    if (work.kind == Work::Kind::get) return accepted(fi_readmsg(endpoint_.get(), &message, FI_COMPLETION), "read");
    return accepted(fi_writemsg(endpoint_.get(), &message, FI_COMPLETION | FI_DELIVERY_COMPLETE), "write");
}

bool Endpoint::try_inject(std::span<const std::byte> bytes, fi_addr_t destination) {
    return accepted(fi_inject(endpoint_.get(), bytes.data(), bytes.size(), destination), "send");
}

void Endpoint::cancel_receive(Work& work) { fi_cancel(&endpoint_->fid, context_of(work)); }

void Endpoint::collect(List<Work>& completed, Patience patience) {
    if (monotonic_time() - last_read_ > longest_gap_in_spin) launch::plug_standard_streams();
    fi_cq_msg_entry entries[completions_per_read];
    const ssize_t count = patience == Patience::none
                              ? fi_cq_read(queue_.get(), entries, completions_per_read)
                              : fi_cq_sread(queue_.get(), entries, completions_per_read, nullptr, 1);
    if (count == -FI_EAGAIN) last_read_ = monotonic_time();
    if (count == -FI_EINTR || count == -FI_ETIMEDOUT) return;
    if (count == -FI_EAVAIL) return collect_failure(completed);
    if (!accepted(count, "read the completion queue")) return;
    for (const fi_cq_msg_entry& entry : std::span(entries, count)) {
        Work& work = work_of(entry.op_context);
        work.received = entry.len;
        work.error = 0;
        completed.push_back(work);
    }
}

void Endpoint::collect_failure(List<Work>& completed) {
    fi_cq_err_entry entry{};
    if (!accepted(fi_cq_readerr(queue_.get(), &entry, 0), "read an error")) return;
    if (!entry.op_context) return;  // it concerns none of our work, such as a stranger's connection
    Work& work = work_of(entry.op_context);
    work.error = entry.err != 0 ? std::abs(entry.err) : FI_EOTHER;
    completed.push_back(work);
}

bool Endpoint::may_wait() {
    fid* queue = &queue_->fid;
    return fi_trywait(fabric_.get(), &queue, 1) == FI_SUCCESS;
}

}  // namespace tern::transport::fabric
