// Passive-target synchronisation. A lock call returns when the lock is held, but MPI_Win_lock_all waits only for
// those of this machine, and leaves each other to the first access that needs it.
#include <algorithm>
#include <cassert>

#include "base/breach.hpp"
#include "p2p/batch.hpp"
#include "rma/inspector.hpp"

namespace tern {
namespace {

constexpr Claim claim_of_lock_all = Claim::whole(LockType::shared);

Request& expect_answer(Window& window, int ticket, Answer& answer) {
    return post_receive(Buffer::of_bytes(&answer, sizeof answer), any_source, answer_label(ticket), window);
}

// Asks for a lock. Unless this returns null, the answer is there only when the request is complete.
Request* apply_for(Window& window, int rank, const Claim& claim, Patience patience, bool overtakes, Answer& answer) {
    const Applicant applicant{window.rank(), window.new_ticket(), patience == Patience::waits, overtakes};
    Target& target = window.targets[rank];
    if (LockTable& table = window.locks_of(target)) {
        answer = table.acquire(claim, applicant);
        if (answer != Answer::queued) return nullptr;
    } else {
        window.client_to(target).ask_for_lock(claim, applicant);
    }
    return &expect_answer(window, applicant.ticket, answer);
}

bool acquire(Window& window, int rank, const Claim& claim, Patience patience, bool overtakes = false) {
    Answer answer{};
    if (Request* request = apply_for(window, rank, claim, patience, overtakes, answer)) {
        const WindowWait waiting(window, rank, claim);
        finish(*request);
    }
    if (answer == Answer::no_room) {
        fail(ErrorClass::no_mem, "rank {} has no room for another lock; a target takes {} holders and waiters", rank,
             LockTable::most_entries);
    }
    return answer == Answer::granted;
}

// A lock on another machine is released when its client is idle again.
void start_release(Window& window, int rank, const Claim& claim) {
    Target& target = window.targets[rank];
    if (LockTable& table = window.locks_of(target)) {
        if (claim.is_whole() && table.release_alone()) return;
        for (const Applicant& waiter : table.release(claim))
            if (Request* send = announce_grant(window, waiter)) finish(*send);
    } else {
        window.client_to(target).release_lock(claim);
    }
}

void require_lock_epoch_allowed(Window& window) {
    window.require_intact();
    if (window.epoch() != Epoch::locks) require_no_access_epoch(window);
}

int number_of(const Hold& hold, const Target& target) { return static_cast<int>(&hold - target.holds.data()); }

void index_hold(Target& target, const Hold& hold) {
    if (!target.later_holds) target.later_holds = std::make_unique<ClaimIndex>();
    target.later_holds->insert(number_of(hold, target), hold.claim);
}

// The last hold takes its number.
void forget_hold(Window& window, Target& target, Hold& hold) {
    if (target.later_holds) {
        const int number = number_of(hold, target), last = number_of(target.holds.back(), target);
        if (number > 0 && hold.granted) target.later_holds->erase(number);
        if (number != last && target.holds.back().granted)
            number > 0 ? target.later_holds->renumber(last, number) : target.later_holds->erase(last);
    }
    window.remove_hold(target, hold);
}

Hold* find_hold(Target& target, const Claim& range) {
    const auto matches = [&](const Hold& hold) {
        return hold.granted && hold.claim.begin == range.begin && hold.claim.end == range.end;
    };
    if (!target.holds.empty() && matches(target.holds[0])) return target.holds.data();
    const auto later = target.later_holds ? target.later_holds->first_from(range) : std::nullopt;
    return later && matches(target.holds[*later]) ? &target.holds[*later] : nullptr;
}

const Hold* find_conflicting_hold(Target& target, const Claim& claim) {
    if (target.holds.empty()) return nullptr;
    if (target.holds[0].claim.conflicts_with(claim)) return target.holds.data();
    const auto later = target.later_holds ? target.later_holds->find_conflict(claim) : std::nullopt;
    return later ? &target.holds[*later] : nullptr;
}

// The hold is listed while it is awaited, for other threads' calls to see.
bool take_hold(Window& window, int rank, const Claim& claim, bool in_table, Patience patience) {
    Target& target = window.targets[rank];
    const bool overtakes =
        !target.holds.empty() && (target.holds[0].granted || (target.later_holds && !target.later_holds->empty()));
    const Epoch before = window.epoch();
    window.add_hold(target, {claim, false, in_table});
    const auto settle = [&](bool granted) {
        Hold& hold = *std::find_if(target.holds.rbegin(), target.holds.rend(),
                                   [&](const Hold& each) { return !each.granted && each.claim == claim; });
        hold.granted = granted;
        if (granted && number_of(hold, target) > 0) index_hold(target, hold);
        if (!granted) forget_hold(window, target, hold);
        if (window.epoch() == Epoch::none && before == Epoch::after_fence) window.set_epoch(before);
        return granted;
    };
    try {
        if (settle(!in_table || acquire(window, rank, claim, patience, overtakes))) return true;
    } catch (const Error&) {
        settle(false);
        throw;
    }
    window.make_progress();  // the program is likely to try again at once
    return false;
}

void give_up_hold(Window& window, int rank, Hold& listed) {
    Target& target = window.targets[rank];
    const Hold hold = listed;
    if (window_inspector) window_inspector->completing(window, rank, Completion::at_target);
    forget_hold(window, target, listed);
    const bool sends_release = hold.in_table && !target.on_this_machine();
    if (target.client) {
        sends_release ? target.client->include_landing_puts() : target.client->start_flush();
        target.client->wait();
    }
    hold.in_table ? start_release(window, rank, hold.claim) : order_memory();
    order_memory_unless_x86();
    if (target.client) {
        Fault fault;
        if (sends_release) target.client->wait();
        target.client->take_fault(fault);
        throw_if_any(fault);
    }
    window.keep_progress();
}

Claim claim_of_range(Window& window, LockType type, int rank, Aint first, Aint count) {
    const Bounds& bounds = window.bounds_of(window.targets[rank]);
    if (count < 0) fail(ErrorClass::count, "the count {} is negative", count);
    Claim claim{0, 0, type};
    const Aint limit = window.flavor == Flavor::dynamic ? Claim::everything - 1 : bounds.size;
    // The window's last unit may be cut short.
    if (first < 0 || __builtin_add_overflow(first, count, &claim.end) ||
        __builtin_mul_overflow(claim.end, bounds.unit, &claim.end) || claim.end - bounds.unit >= limit) {
        fail(ErrorClass::rma_range,
             "the range of {} units of {} bytes at displacement {} lies outside the {} bytes of rank {}'s window",
             count, bounds.unit, first, bounds.size, rank);
    }
    claim.begin = first * bounds.unit;
    return claim;
}

void note_lock_for_all(Window& window, int rank) {
    window.targets[rank].locked_for_all = true;
    window.locked_for_all.push_back(rank);
}

void release_locks_for_all(Window& window) {
    for (auto& ranks = window.locked_for_all; !ranks.empty(); ranks.pop_back()) {
        Target& target = window.targets[ranks.back()];
        target.locked_for_all = target.used_for_all = false;
        start_release(window, ranks.back(), claim_of_lock_all);
    }
}

// Epochs that kept passing a waiter could starve it. So the next one lets it go first, while it holds nothing yet.
void yield_to_passed_waiters(Window& window) {
    for (const int rank : std::exchange(window.contended, {})) {
        acquire(window, rank, claim_of_lock_all, Patience::waits);
        start_release(window, rank, claim_of_lock_all);
    }
}

// Loads and stores may follow at once. In the order of the ranks, or two such calls could deadlock through the waiters
// that each meets.
void lock_this_machine(Window& window) {
    for (const Part& part : window.targets.directory.parts()) {
        acquire(window, part.rank, claim_of_lock_all, Patience::waits);
        note_lock_for_all(window, part.rank);
    }
}

// Programs repeat their epochs, and would pay a round trip for each target in turn. So the targets of the last epoch
// are all tried at once. For a single one that gains nothing.
void try_last_targets(Window& window) {
    if (window.used_for_all.size() > 1) {
        const std::vector<int>& ranks = window.used_for_all;
        std::vector<Answer> answers(ranks.size());
        Batch batch(window, {});
        for (std::size_t index = 0; index < ranks.size(); ++index)
            batch.adopt(*apply_for(window, ranks[index], claim_of_lock_all, Patience::tries, false, answers[index]));
        batch.wait();
        for (std::size_t index = 0; index < ranks.size(); ++index)
            if (answers[index] == Answer::granted) note_lock_for_all(window, ranks[index]);
    }
    window.used_for_all.clear();
}

void take_first_locks_for_all(Window& window) try {
    yield_to_passed_waiters(window);
    lock_this_machine(window);
    try_last_targets(window);
} catch (const Error&) {
    release_locks_for_all(window);
    throw;
}

}  // namespace

bool lock_slowly(Window& window, LockType type, int rank, Assertions assertions, Patience patience) {
    if (rank == proc_null) return true;
    Target& target = window.targets[rank];
    require_lock_epoch_allowed(window);
    if (!target.holds.empty()) fail(ErrorClass::rma_sync, "this process has a lock on rank {} already", rank);
    const bool in_table = !asserts(assertions, Assertions::no_check);
    return target.open = take_hold(window, rank, Claim::whole(type), in_table, patience);
}

void unlock_slowly(Window& window, int rank) {
    if (rank == proc_null) return;
    window.require_intact();
    Target& target = window.targets[rank];
    if (!target.open || target.holds.empty())
        fail(ErrorClass::rma_sync, "this process has not locked rank {} with MPI_Win_lock", rank);
    target.open = false;
    give_up_hold(window, rank, target.holds[0]);
}

bool lock_range(Window& window, LockType type, int rank, Aint first, Aint count, Patience patience) {
    if (rank == proc_null) return true;
    require_lock_epoch_allowed(window);
    const Claim claim = claim_of_range(window, type, rank, first, count);
    Target& target = window.targets[rank];
    if (!target.holds.empty() && target.holds[0].claim.is_whole())
        fail(ErrorClass::rma_sync, "this process has locked all of rank {} already", rank);
    if (patience == Patience::waits && !window.threads_share_locks) {
        if (const Hold* own = find_conflicting_hold(target, claim)) {
            fail(ErrorClass::rma_sync, "this process would wait for its own lock at displacement {} of rank {}",
                 own->claim.begin / target.bounds.unit, rank);
        }
    }
    return take_hold(window, rank, claim, count > 0, patience);
}

void unlock_range(Window& window, int rank, Aint first, Aint count) {
    if (rank == proc_null) return;
    window.require_intact();
    const Claim claim = claim_of_range(window, LockType::shared, rank, first, count);
    if (Hold* hold = find_hold(window.targets[rank], claim)) return give_up_hold(window, rank, *hold);
    fail(ErrorClass::rma_sync, "this process has no lock on the {} units at displacement {} of rank {}", count, first,
         rank);
}

void lock_all(Window& window, Assertions assertions) {
    window.require_intact();
    require_no_access_epoch(window);
    window.all_in_tables = !asserts(assertions, Assertions::no_check);
    if (window.all_in_tables) take_first_locks_for_all(window);
    window.set_epoch(Epoch::lock_all);
}

// This passes waiters. One may have come since the epoch began, and wait for a holder that waits for this process.
// Threads that get here together each take a lock.
void lock_at_first_access(Window& window, Target& target) {
    assert(!target.on_this_machine());
    if (!target.locked_for_all) {
        if (!acquire(window, target.rank, claim_of_lock_all, Patience::tries)) {
            window.contended.push_back(target.rank);
            acquire(window, target.rank, claim_of_lock_all, Patience::waits, /*overtakes=*/true);
        }
        note_lock_for_all(window, target.rank);
    }
    if (!std::exchange(target.used_for_all, true)) window.used_for_all.push_back(target.rank);
}

void unlock_all(Window& window) {
    window.require_intact();
    if (window.epoch() != Epoch::lock_all) fail(ErrorClass::rma_sync, "no epoch of MPI_Win_lock_all is open");
    if (window_inspector) window_inspector->completing(window, {}, Completion::at_target);
    window.set_epoch(Epoch::none);
    const Fault fault = complete_orders(window, Completion::at_target);
    if (window.all_in_tables) {
        release_locks_for_all(window);
        complete_orders(window, Completion::at_origin);
    }
    sync(window);
    throw_if_any(fault);
}

void give_up_locks(Window& window) {
    if (window.epoch() == Epoch::lock_all) unlock_all(window);
    for (Target& target : window.targets.known()) {
        target.open = false;
        while (!target.holds.empty()) {
            if (!target.holds.back().granted)
                fail(ErrorClass::rma_sync, "another thread is waiting for a lock on rank {}", target.rank);
            give_up_hold(window, target.rank, target.holds.back());
        }
    }
}

void flush_slowly(Window& window, int rank, Completion completion) {
    if (rank == proc_null) return;
    window.require_intact();
    const Target* target = window.targets.find(rank);
    if (window.epoch() != Epoch::lock_all && (!target || target->holds.empty()))
        tolerate_breach(ErrorClass::rma_sync, "this process holds no lock on rank {}", rank);
    if (window_inspector) window_inspector->completing(window, rank, completion);
    if (!target || !target->client) return sync(window);
    Client& client = *target->client;
    if (completion == Completion::at_target) client.start_flush();
    client.idle() ? sync(window) : client.wait();
    Fault fault;
    client.take_fault(fault);
    throw_if_any(fault);
}

void flush_all(Window& window, Completion completion) {
    window.require_intact();
    if (window.epoch() != Epoch::locks && window.epoch() != Epoch::lock_all)
        tolerate_breach(ErrorClass::rma_sync, "no lock is held; call MPI_Win_lock or MPI_Win_lock_all first");
    if (window_inspector) window_inspector->completing(window, {}, completion);
    const Fault fault = complete_orders(window, completion);
    sync(window);
    throw_if_any(fault);
}

}  // namespace tern
