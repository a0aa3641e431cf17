#include "mpiexec/store.hpp"

namespace tern::mpiexec {

void Store::put(const Message& put) {
    if (!is_service_name(put.key)) values_[put.key] = put.text;
}

bool Store::get(const std::string& key, const Recipient& reply) {
    if (const auto known = values_.find(key); known != values_.end()) {
        reply({.kind = Message::Kind::value, .text = known->second, .key = key});
        return false;
    }
    const bool already_asked = asking_.contains(key);
    asking_.emplace(key, reply);
    return !already_asked || is_service_name(key);
}

// One answer serves all who wait for a job's value. Each look-up of a name gets its own.
void Store::deliver(const Message& value) {
    const bool constant = !is_service_name(value.key);
    if (constant) values_.try_emplace(value.key, value.text);  // a put from below may have overtaken the answer
    for (auto [asker, end] = asking_.equal_range(value.key); asker != end;) {
        asker->second(value);
        asker = asking_.erase(asker);
        if (!constant) break;
    }
}

void Store::forget_missing() {
    std::erase_if(values_, [](const auto& entry) { return entry.second.empty(); });
}

}  // namespace tern::mpiexec
