#include "comm/memory_kinds.hpp"

#include <algorithm>

#include "base/settings.hpp"
#include "comm/session.hpp"
#include "gpu/installed.hpp"
#include "gpu/presence.hpp"
#include "launch/text.hpp"
#include "p2p/group.hpp"

namespace tern {
namespace {

constexpr std::string_view assertion_key = "mpi_assert_memory_alloc_kinds";

// A kind is a name and any restrictors, as in "cuda:device".
bool is_supported_kind(std::string_view kind) {
    const std::vector<std::string_view> words = launch::split(kind, ": ");
    const auto is = [&](std::string_view name, std::initializer_list<std::string_view> restrictors) {
        return !words.empty() && words[0] == name && std::all_of(words.begin() + 1, words.end(), [&](auto word) {
            return std::ranges::count(restrictors, word) > 0;
        });
    };
    return is("system", {}) || is("mpi", {"alloc_mem", "win_allocate", "win_allocate_shared"}) ||
           (is("cuda", {"host", "device", "managed"}) && gpu::driver_is_installed());
}

}  // namespace

std::string supported_memory_kinds(const Session& session) {
    const std::string_view requested =
        session.requested_memory_kinds ? *session.requested_memory_kinds : setting_text(Setting::memory_kinds);
    std::vector<std::string_view> kinds = launch::split(requested, ", ");
    std::erase_if(kinds, [](std::string_view kind) { return !is_supported_kind(kind); });
    kinds.insert(kinds.end(), {"mpi", "system"});
    if (gpu::has_driver()) kinds.emplace_back("cuda");
    std::string list;
    for (auto kind = kinds.begin(); kind != kinds.end(); ++kind)
        if (std::find(kinds.begin(), kind, *kind) == kind) list.append(list.empty() ? "" : ",").append(*kind);
    return list;
}

void MemoryKinds::update(const Info* info) {
    const auto kinds = info ? info->get(assertion_key) : std::nullopt;
    if (kinds && std::ranges::all_of(launch::split(*kinds, ","), is_supported_kind))
        asserted_ = std::make_unique<std::string>(*kinds);
}

void MemoryKinds::report(Info& info, const Group& group) const {
    info.set(memory_kinds_key, supported_memory_kinds(static_cast<const Session&>(*group.session)));
    if (asserted_) info.set(assertion_key, *asserted_);
}

}  // namespace tern
