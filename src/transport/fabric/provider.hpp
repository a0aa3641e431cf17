// What Tern knows of libfabric's providers, and the order in which it tries their offers.
#pragma once

#include <vector>

#include "launch/job.hpp"
#include "transport/fabric/library.hpp"

namespace tern::transport::fabric {

// What fi_getinfo() does not tell.
struct Provider {
    static const Provider& of(const fi_info& offer);

    // Its place in the order of preference, which is the same on all hosts.
    int standing() const;
    bool uses_sockets() const;
    bool is_rxm() const { return name.ends_with("ofi_rxm"); }

    std::string_view name;
    bool has_rdma = false;         // its adapter reads and writes with no help from the target
    bool is_verbs = false;         // `ulimit -l` bounds what it registers, and its queues are sized by StartupScope
    bool signals_arrivals = true;  // its wait descriptor becomes readable without a poll
    const char* uuid_variable = nullptr;
};

// Best first, and none with a standing below the given one. Throws if there is none.
std::vector<Info> find_offers(const launch::Job& job, int least_standing);

// The same adapter and address, with RDMA if the provider has it.
Info with_rdma(const fi_info& offer);

}  // namespace tern::transport::fabric
