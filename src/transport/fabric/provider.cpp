#include "transport/fabric/provider.hpp"

#include <dlfcn.h>
#include <rdma/fi_errno.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <tuple>

#include "base/error.hpp"
#include "base/settings.hpp"
#include "launch/text.hpp"
#include "transport/fabric/frame.hpp"

namespace tern::transport::fabric {
namespace {

constexpr std::uint32_t api_version = FI_VERSION(1, 15);
constexpr std::uint64_t ticket_bits = 0xffff'ffff;

constexpr std::pair<const char*, const char*> provider_defaults[] = {
    // Debian's libfabric loads a library that would else catch six signals, SIGINT and SIGTERM among them.
    {"IPATH_NO_BACKTRACE", "1"},
    // The usual monitor of the registration cache patches mmap, munmap and brk.
    {"FI_MR_CACHE_MONITOR", "userfaultfd"},
    // Room for tagged messages that nobody expects, of which we send none. The default costs 16 MiB.
    {"FI_TCP_MAX_RX_SIZE", "128"},
    // The layer over verbs and tcp: one short queue of receive buffers in place of one for each peer,
    {"FI_OFI_RXM_USE_SRX", "1"},
    {"FI_OFI_RXM_MSG_RX_SIZE", "512"},
    // buffers that hold a whole frame,
    {"FI_OFI_RXM_BUFFER_SIZE", "17408"},
    // and a look for new connections every millisecond, not every tenth.
    {"FI_OFI_RXM_CM_PROGRESS_INTERVAL", "1000"},
};
static_assert(max_frame_size <= 17408);

using InfoList = std::unique_ptr<fi_info, decltype(&fi_freeinfo)>;

Library load_library() {
    void* handle = dlopen("libfabric.so.1", RTLD_LAZY | RTLD_LOCAL);
    const auto find = [&]<class Function>(Function& function, const char* name) {
        function = handle ? reinterpret_cast<Function>(dlsym(handle, name)) : nullptr;
        if (!function)
            fail(ErrorClass::other, "messages between machines or jobs need libfabric, which cannot be loaded: {}",
                 static_cast<const char*>(dlerror()));
    };
    Library loaded{};
    find(loaded.getinfo, "fi_getinfo");
    find(loaded.dupinfo, "fi_dupinfo");
    find(loaded.freeinfo, "fi_freeinfo");
    find(loaded.fabric, "fi_fabric");
    find(loaded.strerror, "fi_strerror");
    return loaded;
}

InfoList find_offers() {
    const InfoList hints(library().dupinfo(nullptr), library().freeinfo);
    if (!hints) throw std::bad_alloc();
    hints->caps = FI_MSG | FI_TAGGED;  // not FI_REMOTE_COMM, which would rule out loopback
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->ep_attr->max_msg_size = max_frame_size;
    hints->ep_attr->mem_tag_format = ticket_bits;
    hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->av_type = FI_AV_TABLE;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;

    fi_info* offers = nullptr;
    const int result = library().getinfo(api_version, nullptr, nullptr, 0, hints.get(), &offers);
    if (result == -FI_ENODATA)
        fail(ErrorClass::other,
             "libfabric has no provider of reliable, ordered messages here (FI_PROVIDER is \"{}\"); "
             "FI_LOG_LEVEL=info makes it say why",
             launch::variable("FI_PROVIDER"));
    check(result, "list its providers");
    return {offers, library().freeinfo};
}

// Lower is better. Among equals, libfabric's own order stands: special hardware first, then the faster interface.
auto drawbacks(const fi_info& offer) {
    const std::string_view provider = offer.fabric_attr->prov_name;
    const std::string_view subnet = offer.fabric_attr->name;
    const std::string_view interface = offer.domain_attr->name;
    const bool inward =
        interface.starts_with("docker") || interface.starts_with("virbr") || subnet.starts_with("fe80:");
    // Libfabric 1.17 lists the layered provider before `net`, its successor, which needs a thirtieth of the memory.
    const bool outdated = provider.ends_with("tcp;ofi_rxm") || provider == "net;ofi_rxm" || provider == "udp;ofi_rxd" ||
                          provider == "sockets";
    return std::tuple(provider == "shm" || provider == "sm2", inward, interface == "lo", outdated);
}

}  // namespace

const Library& library() {
    static const Library loaded = load_library();
    return loaded;
}

void check(ssize_t result, std::string_view action) {
    if (result < 0)
        fail(ErrorClass::other, "libfabric cannot {}: {}", action, library().strerror(static_cast<int>(-result)));
}

StartupScope::StartupScope() {
    for (std::size_t number = 1; number < handlers_.size(); ++number)
        sigaction(static_cast<int>(number), nullptr, &handlers_[number]);
    for (const auto& [name, value] : provider_defaults)
        if (!std::getenv(name) && setenv(name, value, 0) == 0) variables_set_.push_back(name);
    // What later versions call `tcp` is `net` in 1.17, whose `tcp` is an older provider.
    widened_filter_ = launch::variable("FI_PROVIDER") == "tcp";
    if (widened_filter_) setenv("FI_PROVIDER", "tcp,net", 1);
}

StartupScope::~StartupScope() {
    for (const char* name : variables_set_) unsetenv(name);
    if (widened_filter_) setenv("FI_PROVIDER", "tcp", 1);
    for (std::size_t number = 1; number < handlers_.size(); ++number) {
        struct sigaction now {};
        sigaction(static_cast<int>(number), nullptr, &now);
        if (now.sa_handler != handlers_[number].sa_handler)
            sigaction(static_cast<int>(number), &handlers_[number], nullptr);
    }
}

fi_info* choose_provider() {
    const InfoList offers = find_offers();
    const std::string_view wanted = setting_text(Setting::interface);
    const fi_info* best = nullptr;
    std::vector<std::string_view> others;
    for (const fi_info* offer = offers.get(); offer; offer = offer->next) {
        const std::string_view interface = offer->domain_attr->name;
        if (wanted.empty() || wanted == interface) {
            if (!best || drawbacks(*offer) < drawbacks(*best)) best = offer;
        } else if (std::find(others.begin(), others.end(), interface) == others.end()) {
            others.push_back(interface);
        }
    }
    if (!best) {
        std::string names;
        for (const std::string_view name : others) names.append(names.empty() ? "" : ", ").append(name);
        fail(ErrorClass::other, "TERN_INTERFACE is \"{}\", but libfabric offers only {}", wanted, names);
    }
    fi_info* chosen = library().dupinfo(best);
    if (!chosen) throw std::bad_alloc();
    return chosen;
}

}  // namespace tern::transport::fabric
