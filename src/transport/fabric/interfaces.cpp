#include "transport/fabric/interfaces.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/settings.hpp"
#include "launch/text.hpp"

namespace tern::transport::fabric {
namespace {

struct InterfaceChoice {
    // A choice among the interfaces for TCP must not keep a job from its RDMA adapters, nor the reverse.
    enum class Scope { all, sockets, adapters };

    const char* variable;
    Scope scope = Scope::all;
    bool excludes = false;
    std::string_view list;
};

std::vector<InterfaceChoice> interface_choices() {
    using enum InterfaceChoice::Scope;
    if (const std::string_view own = setting_text(Setting::interface); !own.empty())
        return {{"TERN_INTERFACE", all, false, own}};
    std::vector<InterfaceChoice> choices{{"OMPI_MCA_btl_tcp_if_include", sockets},
                                         {"OMPI_MCA_btl_tcp_if_exclude", sockets, true},
                                         {"OMPI_MCA_btl_openib_if_include", adapters},
                                         {"OMPI_MCA_btl_openib_if_exclude", adapters, true},
                                         {"MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE", sockets},
                                         {"HYDRA_IFACE", sockets},
                                         {"I_MPI_HYDRA_IFACE", sockets},
                                         {"MV2_IBA_HCA", adapters},
                                         {"UCX_NET_DEVICES"}};
    for (InterfaceChoice& choice : choices) choice.list = launch::variable(choice.variable);
    std::erase_if(choices, [](const InterfaceChoice& choice) { return choice.list.empty() || choice.list == "all"; });
    return choices;
}

// `item` is a name, an adapter and its port as in "mlx5_0:1", or a subnet such as "10.1.0.0/16".
bool names_offer(std::string_view item, const fi_info& offer) {
    const std::size_t slash = item.find('/');
    if (slash == item.npos) {
        const std::string_view name = offer.domain_attr->name;
        return item == name || std::ranges::count(launch::split(item, ":"), name) > 0;
    }
    in_addr subnet{};
    const unsigned bits = launch::to_number<unsigned>(item.substr(slash + 1)).value_or(~0U);
    if (bits > 32 || inet_pton(AF_INET, std::string(item.substr(0, slash)).c_str(), &subnet) != 1)
        fail(ErrorClass::other, "the interface {:?} is neither a name nor a subnet such as 10.1.0.0/16", item);
    if (offer.addr_format != FI_SOCKADDR_IN || !offer.src_addr) return false;
    const in_addr own = static_cast<const sockaddr_in*>(offer.src_addr)->sin_addr;
    return std::uint64_t{ntohl(own.s_addr ^ subnet.s_addr)} >> (32 - bits) == 0;
}

void follow_choice(const InterfaceChoice& choice, std::vector<Info>& offers) {
    std::set<std::string> offered, listed;
    for (const Info& offer : offers) {
        offered.insert(offer->domain_attr->name);
        for (const std::string_view item : launch::split(choice.list, "^, ")) {
            if (names_offer(item, *offer)) listed.insert(offer->domain_attr->name);
        }
    }
    const bool excludes = choice.excludes || choice.list.starts_with('^');
    std::erase_if(offers, [&](const Info& offer) {
        using enum InterfaceChoice::Scope;
        const bool concerned = choice.scope == all || (choice.scope == sockets) == Provider::of(*offer).uses_sockets();
        return concerned && listed.contains(offer->domain_attr->name) == excludes;
    });
    if (offers.empty())
        fail(ErrorClass::other, "{} is \"{}\", but libfabric offers only {}", choice.variable, choice.list,
             fmt::join(offered, ", "));
}

}  // namespace

bool is_interface_chosen() { return !interface_choices().empty(); }

void keep_wanted_interfaces(std::vector<Info>& offers) {
    for (const InterfaceChoice& choice : interface_choices()) follow_choice(choice, offers);
}

}  // namespace tern::transport::fabric
