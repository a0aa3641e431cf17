#include "transport/fabric/meeting.hpp"

#include <fmt/core.h>

#include "launch/archive.hpp"
#include "launch/client.hpp"
#include "launch/exchange.hpp"

namespace tern::transport::fabric {
namespace {

// A rank's provider.
struct Choice {
    int standing = 0;
    std::string host;
    std::string setback;

    void serialise(auto& archive) { archive(standing, host, setback); }
};

}  // namespace

std::optional<int> Meeting::hold_round(const Endpoint& endpoint, Directory& directory) {
    const int round = rounds_++;
    const std::string name = fmt::format("choice{}", round);
    const Choice own{endpoint.provider().standing(), directory.self().host, std::string(endpoint.setback())};
    const auto hear = [&](const std::string& published) {
        auto choice = launch::decode<Choice>(published);
        if (setback_.empty() && !choice.setback.empty())
            setback_ = fmt::format("on {}, {}", choice.host, choice.setback);
        return choice;
    };

    directory.publish_contact(fmt::format("contact{}", round));
    if (launch::job().rank == 0) launch::publish(name, launch::encode(own));
    launch::fence();
    const std::optional<std::string> published = launch::lookup(0, name);
    if (!published) return {};  // rank 0 never starts MPI
    const Choice first = hear(*published);

    // A rank also objects to have its setback told, which costs one more round.
    const bool objects = own.standing != first.standing || (setback_.empty() && !own.setback.empty());
    if (objects) launch::publish(name, launch::encode(own));
    if (const std::optional<int> objector = launch::find_objector(objects)) {
        const Choice other = hear(launch::lookup(*objector, name).value());
        const Choice& worse = other.standing > first.standing ? other : first;
        if (other.standing != first.standing) host_with_worst_ = worse.host;
        return worse.standing;
    }

    if (setback_.empty() && !host_with_worst_.empty())
        setback_ = fmt::format("some hosts have a better network, but {} has not", host_with_worst_);
    if (launch::job().rank == 0) report_setback(setback_, endpoint);
    return {};
}

void report_setback(std::string_view setback, const Endpoint& endpoint) {
    if (!setback.empty()) launch::print_message(fmt::format("tern: using {}: {}", endpoint.name(), setback));
}

}  // namespace tern::transport::fabric
