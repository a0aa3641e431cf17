#include "transport/fabric/connection.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "launch/exchange.hpp"
#include "launch/machine.hpp"

namespace tern::transport::fabric {
namespace {

constexpr std::size_t largest_message = 1024_MiB;

Contact contact_for(const Endpoint& endpoint, PresencePorts ports) {
    const launch::Job& job = launch::job();
    return {job.key,
            {job.id, job.rank},
            static_cast<std::uint16_t>(std::hash<std::string>{}(endpoint.dialect())),
            static_cast<std::uint32_t>(std::min(endpoint.max_message_size(), largest_message)),
            endpoint.own_address(),
            launch::host_name(),
            ports};
}

}  // namespace

Directory::Directory(Endpoint& endpoint, PresencePorts ports)
    : endpoint_(endpoint), self_(contact_for(endpoint, ports)), job_keys_{{self_.process.job, self_.key}} {}

// The ranks of a job share their key, so the launcher's store need not see it.
void Directory::publish_contact(std::string name) {
    Contact keyless = self_;
    keyless.key = {};
    launch::publish(name, keyless.encode());
    published_name_ = std::move(name);
}

Connection* Directory::reach(ProcessId process) {
    const auto known = connections_.find(process.key());
    if (known != connections_.end() && (known->second.has_address() || known->second.has_ended()))
        return &known->second;
    if (lost_.contains(process.key())) return &entry_for(process);
    if (published_name_.empty() || process.job != self_.process.job) return nullptr;
    const std::optional<std::string> published = launch::lookup(process.rank, published_name_);
    if (!published) {  // the fence has passed without that rank
        entry_for(process).whereabouts = Connection::Whereabouts::ended;
        return &entry_for(process);
    }
    std::optional<Contact> contact = Contact::decode(*published);
    if (!contact || contact->process != process) return nullptr;
    contact->key = self_.key;
    return &introduce(std::move(*contact));
}

Connection* Directory::note_loss(ProcessId process) {
    const bool is_new = lost_.insert(process.key()).second;
    const auto known = connections_.find(process.key());
    return is_new && known != connections_.end() ? &known->second : nullptr;
}

Connection& Directory::introduce(Contact contact) {
    if (const char* uuid = endpoint_.provider().uuid_variable; contact.provider != self_.provider)
        fail(ErrorClass::other,
             "this process uses {}, but rank {} of job {:08x} uses another provider{}; give both the same {}{}",
             endpoint_.name(), contact.process.rank, contact.process.job, uuid ? " or UUID" : "",
             uuid ? uuid : "version of libfabric and FI_PROVIDER",
             endpoint_.provider().is_rxm() ? ", and let both or neither tolerate failures" : "");
    if (id_is_taken(contact))
        fail(ErrorClass::port,
             "two jobs that were started separately have both drawn the id {:08x}, and cannot be told apart; start one "
             "of them again",
             contact.process.job);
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
    const bool possible = sender.job != job.id || (sender.rank < job.size && job.local_index_of(sender.rank) < 0);
    if (frame.contact.empty())
        return possible ? &entry_for(sender) : nullptr;  // it has overtaken the frame with the contact

    std::optional<Contact> contact = Contact::decode(frame.contact);
    if (!contact || contact->process != sender) return nullptr;
    try {
        if (id_is_taken(*contact)) return &namesake(std::move(*contact));
        return possible ? &introduce(std::move(*contact)) : nullptr;
    } catch (const Error&) {
        return nullptr;
    }
}

bool Directory::id_is_taken(const Contact& contact) {
    return job_keys_.try_emplace(contact.process.job, contact.key).first->second != contact.key;
}

Connection& Directory::namesake(Contact contact) {
    const std::pair name{contact.key, contact.process.rank};
    if (const auto known = namesakes_.find(name); known != namesakes_.end()) return known->second;
    const fi_addr_t address = endpoint_.insert(contact.address);
    Connection& connection = namesakes_[name];
    connection.address = address;
    connection.contact = std::move(contact);
    connection.is_namesake = true;
    return connection;
}

Connection& Directory::entry_for(ProcessId process) {
    Connection& connection = connections_[process.key()];
    connection.contact.process = process;
    if (lost_.contains(process.key())) {
        connection.whereabouts = Connection::Whereabouts::ended;
        connection.is_lost = true;
    }
    return connection;
}

}  // namespace tern::transport::fabric
