#include "engine/losses.hpp"

#include <unordered_map>
#include <vector>

#include "engine/engine.hpp"

namespace tern {

struct Losses::Log {
    std::vector<ProcessId> in_order;
    std::unordered_map<std::uint64_t, Count> numbers;
};

[[gnu::cold]] ProcessId Losses::operator[](Count number) const { return log_->in_order[number]; }

[[gnu::cold]] std::optional<Count> Losses::number_of(ProcessId process) const {
    if (!log_) return {};
    const auto found = log_->numbers.find(process.key());
    return found == log_->numbers.end() ? std::nullopt : std::optional(found->second);
}

[[gnu::cold]] void Losses::add(ProcessId process) {
    if (!log_) log_ = new Log;
    log_->in_order.push_back(process);
    log_->numbers.emplace(process.key(), count_++);
}

[[gnu::cold]] Error failure_of(ProcessId process) {
    return {ErrorClass::proc_failed, process.job == this_process().job
                                         ? fmt::format("world rank {} has died", process.rank)
                                         : fmt::format("rank {} of job {:08x} has died", process.rank, process.job)};
}

}  // namespace tern
