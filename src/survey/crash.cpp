#include "survey/crash.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "launch/text.hpp"
#include "survey/report.hpp"
#include "survey/stack.hpp"

namespace tern::survey {

std::string describe_crashes(const std::vector<Crash>& crashes) {
    constexpr std::size_t most_frames = 24, most_kinds = 8;
    StackNames names;
    for (const Crash& crash : crashes) names.add(crash.stack);
    names.look_up();

    struct Kind {
        const Crash* first;
        std::string frames;
        std::vector<int> ranks;
        bool details_differ = false;
    };
    std::vector<Kind> kinds;
    for (const Crash& crash : crashes) {
        const std::string frames = names.describe(crash.stack, "\n      called from ", most_frames);
        auto kind = std::find_if(kinds.begin(), kinds.end(), [&](const Kind& each) {
            return each.frames == frames && each.first->cause == crash.cause && each.first->spawned == crash.spawned;
        });
        if (kind == kinds.end()) kind = kinds.insert(kind, {&crash, frames});
        kind->ranks.push_back(crash.rank);
        kind->details_differ |= crash.detail != kind->first->detail;
    }

    std::string text;
    for (Kind& kind : std::span(kinds).first(std::min(kinds.size(), most_kinds))) {
        std::sort(kind.ranks.begin(), kind.ranks.end());
        text += fmt::format("tern: {}{} crashed: {}\n", kind.first->spawned ? "spawned " : "",
                            describe_ranks(kind.ranks), printable(kind.first->cause));
        const std::string whose = kind.details_differ ? fmt::format("rank {}: ", kind.first->rank) : "";
        for (const std::string_view line : launch::split(kind.first->detail, "\n"))
            text += fmt::format("  {}{}\n", whose, printable(line));
        text += fmt::format("      in {}\n", kind.frames);
    }
    if (kinds.size() > most_kinds)
        text += fmt::format("tern: and crashes in {} more ways\n", kinds.size() - most_kinds);
    return text;
}

}  // namespace tern::survey
