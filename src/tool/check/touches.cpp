#include "tool/check/touches.hpp"

namespace tern::tool {
namespace {

constexpr std::size_t most_touches = 65536;  // of each kind

bool kinds_conflict(WindowAccess::Kind one, WindowAccess::Kind other) {
    using enum WindowAccess::Kind;
    const auto updates = [](auto kind) { return kind == update || kind == fetching_update; };
    return one == put || other == put || (one == get && updates(other)) || (other == get && updates(one));
}

}  // namespace

const Touch* Touches::find_conflict(const Touch& touch) const {
    for (const Disjoint& touches : by_kind_) {
        const auto next = touches.upper_bound(touch.begin);
        if (next != touches.end() && next->second.begin < touch.end && kinds_conflict(touch.kind, next->second.kind))
            return &next->second;
    }
    return nullptr;
}

// It keeps the parts that no earlier touch of the kind covers.
void Touches::add(Touch touch) {
    Disjoint& touches = of(touch.kind);
    for (auto next = touches.upper_bound(touch.begin); touch.begin < touch.end && touches.size() < most_touches;
         ++next) {
        Touch gap = touch;
        if (next != touches.end()) gap.end = std::min(touch.end, next->second.begin);
        if (gap.begin < gap.end) touches.emplace_hint(next, gap.end, gap);
        if (next == touches.end()) return;
        touch.begin = next->second.end;
    }
}

void Touches::complete(Completion completion) {
    using enum WindowAccess::Kind;
    if (completion == Completion::at_target) by_kind_ = {};
    for (const WindowAccess::Kind kind : {get, fetching_update, atomic_read}) of(kind).clear();
}

std::vector<Touch> Touches::list() const {
    std::vector<Touch> all;
    for (const Disjoint& touches : by_kind_)
        for (const auto& each : touches) all.push_back(each.second);
    return all;
}

}  // namespace tern::tool
