#include "transport/fabric/connection.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "launch/exchange.hpp"
#include "launch/machine.hpp"

namespace tern::transport::fabric {
namespace {

constexpr std::string_view published_name = "contact";
constexpr std::size_t largest_message = 1024_MiB;

Contact contact_for(const Endpoint& endpoint) {
    const launch::Job& job = launch::job();
    return {job.key,
            {job.id, job.rank},
            static_cast<std::uint16_t>(std::hash<std::string_view>{}(endpoint.provider())),
            static_cast<std::uint32_t>(std::min(endpoint.max_message_size(), largest_message)),
            endpoint.own_address(),
            launch::host_name()};
}

}  // namespace

Directory::Directory(Endpoint& endpoint) : endpoint_(endpoint), self_(contact_for(endpoint)) {}

// The ranks of a job share their key, so the launcher's store need not see it.
void Directory::meet_job() {
    Contact keyless = self_;
    keyless.key = {};
    launch::publish(published_name, keyless.encode());
    launch::fence();
    job_met_ = true;
}

Connection* Directory::reach(ProcessId process) {
    const auto known = connections_.find(process.key());
    if (known != connections_.end() && known->second.has_address()) return &known->second;
    if (!job_met_ || process.job != self_.process.job) return nullptr;
    std::optional<Contact> contact = Contact::decode(launch::lookup(process.rank, published_name));
    if (!contact || contact->process != process) return nullptr;
    contact->key = self_.key;
    return &introduce(std::move(*contact));
}

Connection& Directory::introduce(Contact contact) {
    if (contact.provider != self_.provider)
        fail(ErrorClass::other,
             "this process uses libfabric's provider {}, but rank {} uses another; "
             "install one version of libfabric on all machines, or set FI_PROVIDER",
             endpoint_.provider(), contact.process.rank);
    Connection& connection = entry_for(contact.process);
    if (!connection.has_address()) {
        connection.address = endpoint_.insert(contact.address);
        connection.contact = std::move(contact);
    } else if (connection.contact.host.empty()) {
        connection.contact.host = std::move(contact.host);
    }
    return connection;
}

Connection* Directory::sender_of(const Frame& frame) {
    const ProcessId sender = frame.header.sender;
    const launch::Job& job = launch::job();
    if (frame.contact.empty()) {
        if (const auto known = connections_.find(sender.key()); known != connections_.end()) return &known->second;
    }
    if (sender.rank < 0) return nullptr;
    if (sender.job == job.id && (sender.rank >= job.size || job.local_index_of(sender.rank) >= 0)) return nullptr;
    if (frame.contact.empty()) return &entry_for(sender);  // it has overtaken the frame with the contact

    std::optional<Contact> contact = Contact::decode(frame.contact);
    if (!contact || contact->process != sender) return nullptr;
    try {
        return &introduce(std::move(*contact));
    } catch (const Error&) {
        return nullptr;
    }
}

Connection& Directory::entry_for(ProcessId process) {
    Connection& connection = connections_[process.key()];
    connection.contact.process = process;
    return connection;
}

}  // namespace tern::transport::fabric
