#include "transport/fabric/provider.hpp"

#include <rdma/fi_errno.h>

#include <algorithm>
#include <cstring>
#include <tuple>

#include "base/error.hpp"
#include "launch/text.hpp"
#include "transport/fabric/adapters.hpp"
#include "transport/fabric/frame.hpp"
#include "transport/fabric/interfaces.hpp"

namespace tern::transport::fabric {
namespace {

// EFA leaves RDMA off on its first adapters for a caller that asks for less.
constexpr std::uint32_t newest_api = FI_VERSION(1, 18);
constexpr std::uint64_t ticket_bits = 0xffff'ffff;

// Those without RDMA here emulate it, or like EFA register memory quickly only for their own tagged messages.
constexpr Provider providers[] = {
    {.name = "cxi", .has_rdma = true},
    {.name = "efa"},
    {.name = "psm2", .signals_arrivals = false, .uuid_variable = "FI_PSM2_UUID"},
    {.name = "opx", .signals_arrivals = false, .uuid_variable = "FI_OPX_UUID"},
    {.name = "verbs;ofi_rxm", .has_rdma = true, .is_verbs = true},
    {.name = "psm3", .signals_arrivals = false, .uuid_variable = "FI_PSM3_UUID"},
    {.name = "ucx", .signals_arrivals = false},
    {.name = "verbs;ofi_rxd", .is_verbs = true},
    {.name = "", .signals_arrivals = false},  // any other
    {.name = "tcp"},
    {.name = "net"},  // the same in libfabric 1.17
    {.name = "tcp;ofi_rxm"},
    {.name = "net;ofi_rxm"},
    {.name = "udp;ofi_rxd"},
    {.name = "sockets"},
    {.name = "shm", .signals_arrivals = false},
    {.name = "sm2", .signals_arrivals = false},
};

const Provider& provider_named(std::string_view name) {
    const Provider* known = std::ranges::find(providers, name, &Provider::name);
    return known != std::end(providers) ? *known : provider_named("");
}

// With FI_MR_LOCAL among the modes EFA would keep no cache of registrations. OPX would take a hint of the message size
// for its limit, and report no completion that was not asked for.
Info usual_hints() {
    Info hints = copy_of(nullptr);
    hints->caps = FI_MSG | FI_TAGGED;  // not FI_REMOTE_COMM, which would rule out loopback
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->ep_attr->mem_tag_format = ticket_bits;
    hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
    hints->tx_attr->op_flags = FI_COMPLETION;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->av_type = FI_AV_TABLE;
    hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    return hints;
}

// Null if nothing fits.
Info offers_for(const fi_info& hints) {
    fi_info* offers = nullptr;
    const int result = library().getinfo(std::min(library().version, newest_api), nullptr, nullptr, 0, &hints, &offers);
    if (result != -FI_ENODATA) check(result, "list its providers");
    return Info(offers);
}

// Lower is better. Among equals, libfabric's own order stands, which has the faster interface first.
auto drawbacks(const Info& offer) {
    const Provider& provider = Provider::of(*offer);
    const std::string_view subnet = offer->fabric_attr->name;
    const std::string_view interface = offer->domain_attr->name;
    const bool is_down = offer->nic && offer->nic->link_attr && offer->nic->link_attr->state == FI_LINK_DOWN;
    const bool inward =
        interface.starts_with("docker") || interface.starts_with("virbr") || subnet.starts_with("fe80:");
    return std::tuple(provider.name == "shm" || provider.name == "sm2", is_down, inward, interface == "lo",
                      provider.standing());
}

}  // namespace

const Provider& Provider::of(const fi_info& offer) { return provider_named(offer.fabric_attr->prov_name); }

int Provider::standing() const { return static_cast<int>(this - providers); }

bool Provider::uses_sockets() const {
    static const int best_with_sockets = provider_named("tcp").standing();
    return standing() >= best_with_sockets;
}

std::vector<Info> find_offers(const launch::Job& job, int least_standing) {
    const Info list = offers_for(*usual_hints());
    std::vector<Info> offers;
    for (const fi_info* offer = list.get(); offer; offer = offer->next)
        if (offer->ep_attr->max_msg_size >= max_frame_size) offers.push_back(copy_of(offer));
    if (offers.empty())
        fail(ErrorClass::other,
             "libfabric has no provider of reliable, ordered messages here (FI_PROVIDER is \"{}\"); "
             "FI_LOG_LEVEL=info makes it say why",
             launch::variable("FI_PROVIDER"));
    keep_wanted_interfaces(offers);
    std::erase_if(offers, [&](const Info& offer) { return Provider::of(*offer).standing() < least_standing; });
    if (offers.empty())
        fail(ErrorClass::other, "libfabric's provider {} is all that another rank has, and this one has none like it",
             providers[least_standing].name);
    std::ranges::stable_sort(offers, {}, drawbacks);
    put_own_adapter_first(offers, job);
    return offers;
}

Info with_rdma(const fi_info& offer) {
    if (!Provider::of(offer).has_rdma) return copy_of(&offer);
    const Info hints = usual_hints();
    hints->caps |= FI_RMA;
    hints->domain_attr->mr_mode |= FI_MR_LOCAL;
    hints->fabric_attr->prov_name = strdup(offer.fabric_attr->prov_name);
    const Info list = offers_for(*hints);
    for (const fi_info* each = list.get(); each; each = each->next)
        if (std::string_view(each->domain_attr->name) == offer.domain_attr->name &&
            source_address(*each) == source_address(offer))
            return copy_of(each);
    return copy_of(&offer);
}

}  // namespace tern::transport::fabric
