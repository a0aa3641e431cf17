#include "io/file_hints.hpp"

#include <algorithm>
#include <charconv>

namespace tern {
namespace {

constexpr Count default_buffer_size = 1_MiB;
constexpr Count smallest_buffer_size = 64, largest_buffer_size = 1024_MiB;
// Enough to keep a machine's path to the file system busy, and few enough not to fight over the file's locks.
constexpr int aggregators_per_machine = 4;

constexpr std::string_view aggregation_names[] = {"automatic", "enable", "disable"};

std::optional<Count> positive_hint(const Info& info, std::string_view key, int base = 10) {
    const std::string_view text = info.get(key).value_or("");
    Count value = 0;
    const char* end = std::from_chars(text.data(), text.data() + text.size(), value, base).ptr;
    return value > 0 && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

void update_aggregation(Aggregation& aggregation, const Info& info, std::string_view key) {
    if (const auto buffering = info.get_flag("collective_buffering")) {
        aggregation = *buffering ? Aggregation::automatic : Aggregation::disable;
    }
    const auto* name = std::find(std::begin(aggregation_names), std::end(aggregation_names), info.get(key));
    if (name != std::end(aggregation_names)) aggregation = static_cast<Aggregation>(name - aggregation_names);
}

}  // namespace

FileHints::FileHints() : buffer_size(default_buffer_size) {}

void FileHints::update(const Info* info) {
    if (!info) return;
    wished_aggregators = positive_hint(*info, "cb_nodes").value_or(wished_aggregators);
    buffer_size = std::clamp(positive_hint(*info, "cb_buffer_size").value_or(buffer_size), smallest_buffer_size,
                             largest_buffer_size);
    update_aggregation(aggregate_reads, *info, "romio_cb_read");
    update_aggregation(aggregate_writes, *info, "romio_cb_write");
    permissions = positive_hint(*info, "file_perm", 8).value_or(permissions) & 0777;
    wished_striping.unit = positive_hint(*info, "striping_unit").value_or(0);
    wished_striping.factor = info->get("striping_factor") == "-1" ? Striping::all_targets
                                                                  : positive_hint(*info, "striping_factor").value_or(0);
}

// Lustre locks ranges of a target for one machine at a time, and those that take turns at a target lose the lock at
// each turn. So a column lies on one target, and only a hint gives a target more than one column.
Stripes FileHints::stripes() const {
    const Count targets = striping.factor;
    Count aggregators = Count{aggregators_per_machine} * machines;
    if (targets > 0) aggregators = std::min(aggregators, targets);
    aggregators = std::min<Count>(wished_aggregators > 0 ? wished_aggregators : aggregators, processes);
    if (targets > 0 && aggregators > targets) aggregators -= aggregators % targets;
    const Count stripe_size = striping.unit > 0 ? striping.unit : buffer_size;
    return {stripe_size, std::min(stripe_size, buffer_size), std::max(aggregators, targets), aggregators};
}

void FileHints::report(Info& info) const {
    const bool buffering = aggregate_reads != Aggregation::disable || aggregate_writes != Aggregation::disable;
    info.set("collective_buffering", buffering ? "true" : "false");
    info.set("cb_nodes", std::to_string(stripes().aggregators));
    info.set("cb_buffer_size", std::to_string(buffer_size));
    info.set("romio_cb_read", aggregation_names[static_cast<int>(aggregate_reads)]);
    info.set("romio_cb_write", aggregation_names[static_cast<int>(aggregate_writes)]);
    if (striping.unit > 0) info.set("striping_unit", std::to_string(striping.unit));
    if (striping.factor > 0) info.set("striping_factor", std::to_string(striping.factor));
}

}  // namespace tern
