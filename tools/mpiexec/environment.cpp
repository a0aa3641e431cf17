#include "mpiexec/environment.hpp"

#include <fmt/core.h>
#include <unistd.h>

namespace tern::mpiexec {

Environment Environment::of_this_process() {
    Words assignments;
    for (char** entry = environ; *entry; ++entry) assignments.emplace_back(*entry);
    Environment environment;
    environment.assign(assignments);
    return environment;
}

std::string Environment::get(const std::string& name) const {
    const auto found = values_.find(name);
    return found == values_.end() ? "" : found->second;
}

void Environment::assign(const Words& assignments) {
    for (const std::string& assignment : assignments) {
        const std::size_t equals = assignment.find('=');
        if (equals != assignment.npos) set(assignment.substr(0, equals), assignment.substr(equals + 1));
    }
}

void Environment::prepend(const std::string& name, const std::string& item) {
    const std::string rest = get(name);
    if (!(rest + ':').starts_with(item + ':')) set(name, rest.empty() ? item : item + ':' + rest);
}

void Environment::remove_starting_with(std::initializer_list<std::string_view> prefixes) {
    for (const std::string_view prefix : prefixes)
        std::erase_if(values_, [&](const auto& entry) { return entry.first.starts_with(prefix); });
}

Words Environment::assignments() const {
    Words assignments;
    assignments.reserve(values_.size());
    for (const auto& [name, value] : values_) assignments.push_back(fmt::format("{}={}", name, value));
    return assignments;
}

}  // namespace tern::mpiexec
