// Checks one-sided calls: their types and buffers, accesses that conflict, and assertions.
//
// An origin compares its own incomplete accesses. Those of different origins meet at the target, at the end of an
// epoch of fences or of MPI_Win_post.
#include <algorithm>

#include "coll/collective.hpp"
#include "tool/check/addresses.hpp"
#include "tool/check/epoch_report.hpp"
#include "tool/check/inspections.hpp"
#include "tool/check/request_guards.hpp"
#include "tool/check/sanitizer.hpp"
#include "tool/check/signatures.hpp"

namespace tern::tool {
namespace {

constexpr std::size_t most_guarded_accesses = 65536;  // to one target
constexpr Count most_hashed_window_bytes = 1_MiB;

struct IncompleteAccesses {
    std::vector<std::shared_ptr<BufferGuard>> guards;
    Touches touches;
};

// The call that has opened an epoch at the target.
struct Exposure {
    CallSite site;
    Assertions assertions{};
};

struct WindowState {
    std::map<int, IncompleteAccesses> targets;

    Exposure fence;
    bool has_used_other_epochs = false;  // since the last fence
    std::optional<std::size_t> hash_at_fence;

    Exposure post;
    std::vector<int> origins;
    Assertions start{};
};

// What each rank tells each other in a fence.
struct FenceNotice {
    Assertions assertions;
    int has_report;
    int has_used_other_epochs;
};

void report_assertion(const CallSite& site, const std::function<std::string()>& explain) {
    report_fault(Fault::assertion, Severity::error, site, explain);
}

void compare_with_target(const Buffer& origin, const WindowAccess& access) {
    const Buffer target = Buffer::of(nullptr, access.extent.count, *access.extent.type);
    const bool puts = access.kind == WindowAccess::Kind::put;
    const Buffer& from = puts ? origin : target;
    const auto mismatch =
        compare_signatures(signature_digest(from, from.bytes()), from.bytes(), puts ? target : origin);
    if (!mismatch) return;
    report_fault(Fault::signature, mismatch->severity, CallSite::current(), [&] {
        return fmt::format("the type signatures differ: the {} is {}, but the {} is {}", puts ? "origin" : "target",
                           mismatch->sent, puts ? "target" : "origin", mismatch->received);
    });
}

// Other ranks store directly into a shared window.
std::optional<std::size_t> hash_of_own_part(const Window& window) {
    if (window.flavor == Flavor::shared || window.flavor == Flavor::dynamic) return {};
    const Target& own = window.own();
    return hash_of_data(Buffer::of_bytes(own.base, std::min<Count>(own.bounds.size, most_hashed_window_bytes)));
}

void judge_exposure(const Exposure& exposure, std::span<const EpochReport> reports, const Window& window) {
    report_conflicts(reports, window);
    if (!asserts(exposure.assertions, Assertions::no_put)) return;
    for (const EpochReport& report : reports)
        if (const Touch* update = report.find_update())
            report_assertion(exposure.site, [&] {
                return "MPI_MODE_NOPUT is false: the window was updated in this epoch\n  " + report.describe(*update);
            });
}

void require_agreement(Assertions own, const FenceNotice& notice, int rank) {
    for (const auto& [assertion, name] : {std::pair(Assertions::no_precede, "MPI_MODE_NOPRECEDE"),
                                          std::pair(Assertions::no_succeed, "MPI_MODE_NOSUCCEED")})
        if (asserts(own, assertion) && !asserts(notice.assertions, assertion))
            report_assertion(CallSite::current(), [rank, name = name] {
                return fmt::format("{} must be given by all ranks or none, but rank {} does not give it", name, rank);
            });
}

class WindowCheck final : public WindowInspector {
public:
    explicit WindowCheck(Depth depth) : is_full_(depth == Depth::full) {}

private:
    void accessed(Window& window, const WindowAccess& access) override {
        show_to_sanitizer(access.operand, Use::read);
        show_to_sanitizer(access.expected, Use::read);
        show_to_sanitizer(access.result, Use::write);
        if (!is_full_) return;
        if (access.kind == WindowAccess::Kind::put) compare_with_target(access.operand, access);
        if (access.kind == WindowAccess::Kind::get) compare_with_target(access.result, access);
        // The client brings flushes and unlocks here. A result must have come before it can be watched.
        Client& client = window.client_to(access.target);
        if (access.result.count > 0) client.wait();

        WindowState& state = windows_[window.id()];
        state.has_used_other_epochs |= window.epoch() != Epoch::fence;
        IncompleteAccesses& incomplete = state.targets[access.target.rank];
        guard_origin(incomplete, access);
        touch_target(incomplete.touches, access, window);
    }

    void guard_origin(IncompleteAccesses& incomplete, const WindowAccess& access) {
        last_guard_.reset();
        if (incomplete.guards.size() == most_guarded_accesses) return;
        const auto guard = std::make_shared<BufferGuard>();
        for (const auto& [buffer, use] : {UsedBuffer{access.operand, Use::read}, UsedBuffer{access.expected, Use::read},
                                          UsedBuffer{access.result, Use::write}}) {
            guard->claim(buffer, use);
            guard->freeze(buffer);
        }
        last_guard_ = incomplete.guards.emplace_back(guard);
    }

    void touch_target(Touches& touches, const WindowAccess& access, const Window& window) {
        const CallSite site = CallSite::current();
        const auto [known, is_new] =
            site_numbers_.try_emplace({site.procedure, site.return_address}, std::ssize(sites_));
        if (is_new) sites_.push_back({site.procedure, survey::CodePlace::of_call(site.return_address)});
        const Count number = known->second;
        const Extent& extent = access.extent;
        // An operand may be shorter than the target.
        Count left = access.result.count > 0 ? extent.count * extent.type->size() : access.operand.bytes();
        std::vector<Touch> added;
        for_each_run(Buffer::of(nullptr, extent.count, *extent.type), most_checked_runs, [&](const Run& run) {
            const Aint begin = extent.offset + run.offset;
            if (left > 0) added.push_back({begin, begin + std::min(left, run.size), access.kind, number});
            left -= run.size;
        });
        for (const Touch& touch : added) {
            if (const Touch* rival = touches.find_conflict(touch))
                report_fault(Fault::conflict, Severity::error, site, [&] {
                    return fmt::format("the access conflicts in {} with one that is not complete\n  {}",
                                       describe_overlap(touch, *rival, access.target.rank, window),
                                       sites_[rival->site].description());
                });
            touches.add(touch);
        }
    }

    Request& requested(Window& window, int rank, Request& request) override {
        if (!is_full_ || rank == proc_null) return request;
        // A wait ends a read with no flush, and the data has come already.
        windows_[window.id()].targets[rank].touches.complete(Completion::at_origin);
        std::shared_ptr<BufferGuard> guard = std::exchange(last_guard_, {}).lock();
        if (!guard || guard->site().return_address != CallSite::current().return_address) return request;
        Request& own = request.predefined() ? Request::create_for(window, Phase::complete) : request;
        release_with(own, std::move(guard));
        return own;
    }

    void completing(Window& window, std::optional<int> rank, Completion completion) override {
        if (!is_full_) return;
        WindowState& state = windows_[window.id()];
        state.has_used_other_epochs = true;
        const auto last = rank ? state.targets.upper_bound(*rank) : state.targets.end();
        for (auto each = rank ? state.targets.lower_bound(*rank) : state.targets.begin(); each != last;) {
            release_guards(each->second);
            each->second.touches.complete(completion);
            each = completion == Completion::at_target ? state.targets.erase(each) : std::next(each);
        }
    }

    static void release_guards(IncompleteAccesses& incomplete) {
        for (const auto& guard : std::exchange(incomplete.guards, {})) guard->release();
    }

    // Ends the accesses to a target.
    EpochReport report_on(IncompleteAccesses incomplete, const Window& window, Assertions assertions = {}) const {
        release_guards(incomplete);
        EpochReport report{window.rank(), assertions, {}, incomplete.touches.list()};
        std::map<Count, Count> numbers;
        for (Touch& touch : report.touches) {
            const auto [number, is_new] = numbers.try_emplace(touch.site, std::ssize(numbers));
            if (is_new) report.sites.push_back(sites_[touch.site]);
            touch.site = number->second;
        }
        return report;
    }

    std::vector<FenceNotice> exchange_notices(Window& window, WindowState& state, Assertions assertions) const {
        std::vector<FenceNotice> notices(window.size(), {assertions, 0, state.has_used_other_epochs});
        for (auto& [rank, incomplete] : std::exchange(state.targets, {})) {
            report_on(std::move(incomplete), window).send(rank, window);
            notices[rank].has_report = 1;
        }
        coll::alltoall({}, Buffer::of_bytes(notices.data(), sizeof(FenceNotice)), window).run();
        return notices;
    }

    void fenced(Window& window, Assertions assertions) override {
        if (!is_full_) return;
        WindowState& state = windows_[window.id()];
        if (asserts(assertions, Assertions::no_precede) && window.epoch() == Epoch::fence)
            report_assertion(CallSite::current(),
                             [] { return "MPI_MODE_NOPRECEDE is false: the fence completes accesses of this rank"; });
        // No rank leaves the exchange, and so begins the next epoch, before all have taken their hashes.
        const std::optional<std::size_t> hash = hash_of_own_part(window);
        const std::vector<FenceNotice> notices = exchange_notices(window, state, assertions);

        std::vector<EpochReport> reports;
        bool changed_by_others = false;
        for (int rank = 0; rank < window.size(); ++rank) {
            require_agreement(assertions, notices[rank], rank);
            if (notices[rank].has_report) reports.push_back(EpochReport::receive(rank, window));
            changed_by_others |=
                notices[rank].has_used_other_epochs || (notices[rank].has_report && reports.back().find_update());
        }
        judge_exposure(state.fence, reports, window);
        if (asserts(assertions, Assertions::no_store) && state.hash_at_fence && !changed_by_others &&
            hash != state.hash_at_fence)
            report_assertion(CallSite::current(), [] {
                return "MPI_MODE_NOSTORE is false: this rank has changed its part of the window since the last fence";
            });
        state.fence = {CallSite::current(), assertions};
        state.hash_at_fence = hash;
        state.has_used_other_epochs = false;
    }

    void posting(Window& window, std::span<const int> origins, Assertions assertions) override {
        if (!is_full_) return;
        WindowState& state = windows_[window.id()];
        state.has_used_other_epochs = true;
        state.post = {CallSite::current(), assertions};
        state.origins.assign(origins.begin(), origins.end());
    }

    void starting(Window& window, Assertions assertions) override {
        if (is_full_) windows_[window.id()].start = assertions;
    }

    void ending_access(Window& window) override {
        if (!is_full_) return;
        WindowState& state = windows_[window.id()];
        for (const int rank : window.started)
            report_on(std::move(state.targets[rank]), window, state.start).send(rank, window);
        state.targets.clear();
    }

    void exposure_ended(Window& window) override {
        if (!is_full_) return;
        WindowState& state = windows_[window.id()];
        std::vector<EpochReport> reports;
        for (const int origin : std::exchange(state.origins, {})) {
            reports.push_back(EpochReport::receive(origin, window));
            if (asserts(reports.back().assertions, Assertions::no_check) &&
                !asserts(state.post.assertions, Assertions::no_check))
                report_assertion(state.post.site, [&] {
                    return fmt::format("rank {} gives MPI_MODE_NOCHECK to MPI_Win_start, so this call must have it too",
                                       origin);
                });
        }
        judge_exposure(state.post, reports, window);
    }

    void failed(Window& window) override {
        if (const auto state = windows_.find(window.id()); state != windows_.end()) state->second.targets.clear();
    }

    void freeing(Window& window) override {
        windows_.erase(window.id());
        if (is_full_ && window.own().bounds.size > 0 && is_in_dead_frame(window.own().base))
            report_fault(Fault::address, Severity::error, CallSite::current(),
                         [] { return "the window's memory is a local variable of a function that has returned"; });
    }

    bool is_full_;
    std::map<ContextId, WindowState> windows_;
    std::vector<EpochReport::Site> sites_;
    std::map<std::pair<const char*, const void*>, Count> site_numbers_;
    std::weak_ptr<BufferGuard> last_guard_;
};

}  // namespace

void inspect_windows(Depth depth) { window_inspector = new WindowCheck(depth); }

}  // namespace tern::tool
