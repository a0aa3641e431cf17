#include "tool/check/epoch_report.hpp"

#include <algorithm>

#include "launch/archive.hpp"
#include "survey/report.hpp"
#include "tool/contexts.hpp"

namespace tern::tool {
namespace {

constexpr Label report_label{Channel::service, -0x7200};

}  // namespace

std::string EpochReport::Site::description() const {
    return fmt::format("{}, called from {}", procedure, survey::printable(survey::name_of(place)));
}

const Touch* EpochReport::find_update() const {
    const auto found = std::ranges::find_if(touches, [](const Touch& touch) {
        return touch.kind != WindowAccess::Kind::get && touch.kind != WindowAccess::Kind::atomic_read;
    });
    return found == touches.end() ? nullptr : &*found;
}

std::string EpochReport::describe(const Touch& touch) const {
    return fmt::format("rank {}: {}", origin, sites.at(touch.site).description());
}

void EpochReport::send(int target, const Window& window) const {
    const std::string bytes = launch::encode(*this);
    const Count length = std::ssize(bytes);
    send_and_forget(Buffer::of_bytes(&length, sizeof length), target, report_label, window);
    send_and_forget(Buffer::of_bytes(bytes.data(), length), target, report_label, window);
}

EpochReport EpochReport::receive(int origin, const Window& window) {
    Count length = 0;
    receive_now(Buffer::of_bytes(&length, sizeof length), origin, report_label, window);
    std::string bytes(length, '\0');
    receive_now(Buffer::of_bytes(bytes.data(), length), origin, report_label, window);
    return launch::decode<EpochReport>(bytes);
}

void report_conflicts(std::span<const EpochReport> reports, const Window& window) {
    Touches earlier;  // with the sites of all reports in one table
    std::vector<std::pair<const EpochReport*, const Touch*>> sources;
    for (const EpochReport& report : reports) {
        for (const Touch& touch : report.touches) {
            const Touch* rival = earlier.find_conflict(touch);
            if (!rival) continue;
            return report_fault(Fault::conflict, Severity::error, CallSite::current(), [&] {
                const auto [other_report, other] = sources[rival->site];
                return fmt::format("two accesses of this epoch conflict in {}\n  {}\n  {}",
                                   describe_overlap(touch, *rival, window.rank(), window),
                                   other_report->describe(*other), report.describe(touch));
            });
        }
        for (const Touch& touch : report.touches) {
            earlier.add({touch.begin, touch.end, touch.kind, std::ssize(sources)});
            sources.emplace_back(&report, &touch);
        }
    }
}

std::string describe_overlap(const Touch& one, const Touch& other, int target, const Window& window) {
    return fmt::format("bytes {} to {} of rank {}'s part of {}", std::max(one.begin, other.begin),
                       std::min(one.end, other.end) - 1, target,
                       survey::printable(ContextDirectory().name_of({window.id(), target, any_tag})));
}

}  // namespace tern::tool
