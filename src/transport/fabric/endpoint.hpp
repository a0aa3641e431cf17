// One reliable, unconnected libfabric endpoint with its address table and completion queue.
// It is not safe for threads. A `try_` call returns false when the provider wants it repeated later.
#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/list.hpp"
#include "base/system.hpp"
#include "transport/fabric/provider.hpp"
#include "transport/packet.hpp"

namespace tern::transport::fabric {

struct Closer {
    template <class Resource>
    void operator()(Resource* resource) const {
        fi_close(&resource->fid);
    }
};

template <class Resource>
using Owned = std::unique_ptr<Resource, Closer>;

// Registered memory; null where the provider needs no registration.
using Region = Owned<fid_mr>;

// What is handed to the provider until it completes. The link is for whichever queue holds it at other times.
struct Work : fi_context2, Link<> {
    enum class Kind { outgoing_frame, incoming_frame, outgoing_bulk, incoming_bulk, get, put };

    Kind kind;
    std::span<std::byte> bytes;
    fid_mr* region = nullptr;

    // Set on completion.
    std::size_t received = 0;
    int error = 0;
};

enum class Patience { none, one_millisecond };  // only with a wait descriptor

class Endpoint {
public:
    // Takes the best offer that opens, of those whose provider has at least that standing.
    explicit Endpoint(const launch::Job& job, int least_standing = 0);

    // Ends all posted work, so that its buffers may go.
    void shut_down() { endpoint_.reset(); }

    const Provider& provider() const { return *provider_; }
    const fi_info& offer() const { return *info_; }
    std::string name() const;
    // Processes can talk only if theirs are equal.
    const std::string& dialect() const { return dialect_; }
    // Why it is not on the best network that this machine seems to have. Empty if it is.
    const std::string& setback() const { return setback_; }

    bool has_rdma() const { return provider().has_rdma && (info_->caps & FI_RMA) != 0; }
    std::size_t max_message_size() const { return info_->ep_attr->max_msg_size; }
    std::size_t max_receives() const { return info_->rx_attr->size; }
    std::size_t max_injected_size() const { return max_injected_size_; }
    // How much of the program's memory may be registered at once.
    std::size_t max_registered_size() const { return max_registered_size_; }

    std::string own_address() const;
    fi_addr_t insert(std::string_view address);
    std::string describe(std::string_view address) const;

    // `access` has FI_SEND and its kin. Gives nothing if the memory cannot be registered.
    std::optional<Region> register_memory(std::span<const std::byte> bytes, std::uint64_t access);
    RemoteBuffer as_seen_by_peers(const Region& region, const std::byte* start) const;

    bool try_send(Work& work, fi_addr_t destination);
    bool try_receive(Work& work);
    bool try_send_tagged(Work& work, fi_addr_t destination, std::uint64_t tag);
    bool try_receive_tagged(Work& work, std::uint64_t tag);
    // A get or a put, which completes when the data is at its target.
    bool try_access(Work& work, fi_addr_t peer, RemoteBuffer there);

    // It completes with FI_ECANCELED, unless its message has begun to arrive.
    void cancel_receive(Work& work);

    // The bytes are copied at once, and no completion follows.
    bool may_inject(std::size_t size, fi_addr_t to) const {
        return size <= max_injected_size_ && to < injectable_peers_;
    }
    bool try_inject(std::span<const std::byte> bytes, fi_addr_t destination);

    // Lets the provider make progress, and appends some completed work.
    void collect(List<Work>& completed, Patience patience);

    // Becomes readable when collect() has something to do, if may_wait() came first. Negative if there is none.
    int wait_descriptor() const { return wait_descriptor_; }
    bool may_wait();

private:
    void open(const fi_info& offer, const launch::Job& job);
    void plan_pinning(const launch::Job& job);
    void open_queue();
    void collect_failure(List<Work>& completed);

    Info info_;
    const Provider* provider_ = nullptr;
    Owned<fid_fabric> fabric_;
    Owned<fid_domain> domain_;
    Owned<fid_av> addresses_;
    Owned<fid_cq> queue_;
    Owned<fid_ep> endpoint_;
    std::string dialect_;
    std::string setback_;
    std::size_t max_injected_size_ = 0;
    std::size_t max_registered_size_ = 0;
    fi_addr_t injectable_peers_ = 0;  // the first in the table
    int wait_descriptor_ = -1;
    Nanoseconds last_read_ = 0;
    bool has_sent_ = false;
    std::uint64_t regions_made_ = 0;
};

}  // namespace tern::transport::fabric
