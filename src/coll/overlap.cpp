#include "coll/overlap.hpp"

#include "coll/mismatch.hpp"

namespace tern::coll {
namespace {

// How many segments one task has finished, for the other to wait on.
class Tally {
public:
    explicit Tally(Shard& shard) : shard_(shard) {}

    void advance() { ++finished_, wake(); }
    void stop() { stopped_ = true, wake(); }

    // Awaiting this tells whether the segment is finished, or never will be.
    auto of(Count segment) {
        struct Awaiter {
            Tally& tally;
            bool await_ready() const { return tally.has_news(); }
            void await_suspend(Task::Handle task) const { tally.waiting_.handle = task, tally.is_awaited_ = true; }
            bool await_resume() const { return !tally.stopped_; }
        };
        awaited_ = segment;
        return Awaiter{*this};
    }

private:
    bool has_news() const { return stopped_ || finished_ > awaited_; }
    void wake() {
        if (has_news() && std::exchange(is_awaited_, false)) make_ready(shard_, waiting_);
    }

    Shard& shard_;
    Suspended waiting_{};
    Count finished_ = 0;
    Count awaited_ = 0;
    bool is_awaited_ = false;
    bool stopped_ = false;
};

class Overlap {
public:
    Overlap(Call& call, Count segments, const Stages& stages)
        : call_(call),
          segments_(segments),
          stages_(stages),
          begun_(call.context().shard()),
          passed_(call.context().shard()) {}

    Task run() {
        const Task middle = guarded(&Overlap::run_middle);
        co_await middle.fork();
        co_await guarded(&Overlap::run_ends);
        co_await middle.join();
        if (error_) throw Error(*error_);
    }

private:
    Task run_ends() {
        for (Count step = 0; step < segments_ + stages_.lead; ++step) {
            if (step < segments_) {
                if (stages_.first) co_await stages_.first(step);
                begun_.advance();
            }
            if (step < stages_.lead) continue;
            const bool has_passed = !stages_.middle || co_await passed_.of(step - stages_.lead);
            if (!has_passed) break;
            if (stages_.last) co_await stages_.last(step - stages_.lead);
        }
    }

    Task run_middle() {
        for (Count segment = 0; stages_.middle && segment < segments_; ++segment) {
            const bool has_begun = co_await begun_.of(segment);
            if (!has_begun) break;
            co_await stages_.middle(segment);
            passed_.advance();
        }
    }

    // A task cannot be destroyed while it may be ready to run, so one that fails makes the other end.
    Task guarded(Task (Overlap::*part)()) {
        try {
            co_await (this->*part)();
        } catch (const Error& error) {
            stop(error);
        } catch (const std::bad_alloc&) {
            stop({ErrorClass::no_mem, "out of memory"});
        }
    }

    void stop(const Error& error) {
        if (!error_) error_ = error;
        begun_.stop();
        passed_.stop();
        fail_open_transfers(call_, error);
    }

    Call& call_;
    Count segments_;
    const Stages& stages_;
    Tally begun_;
    Tally passed_;
    std::optional<Error> error_;
};

}  // namespace

Task overlap(Call& call, Count segments, const Stages& stages) {
    Overlap overlap(call, segments, stages);
    co_await overlap.run();
}

}  // namespace tern::coll
