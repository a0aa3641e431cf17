// A window. What it keeps grows with the ranks that this process deals with, and never with the job.
//
// The path is chosen for each target. Memory that can be mapped is reached by loads, stores and atomics, and locks on
// this machine are taken in their shared table. For everything else a Client sends orders to the target's server.
#pragma once

#include <map>
#include <memory>
#include <tuple>

#include "base/attributes.hpp"
#include "comm/memory_kinds.hpp"
#include "rma/attachments.hpp"
#include "rma/server.hpp"
#include "rma/targets.hpp"

namespace tern {

class Communicator;

enum class Flavor { create, allocate, dynamic, shared };

// The access epoch. A fence opens one only if an access follows it.
enum class Epoch : std::uint8_t { none, after_fence, fence, start, lock_all, locks };

enum class Assertions { none = 0, no_check = 1, no_store = 2, no_put = 4, no_precede = 8, no_succeed = 16 };

constexpr bool asserts(Assertions all, Assertions one) { return (static_cast<int>(all) & static_cast<int>(one)) != 0; }

// What MPI_Win_shared_query tells: the size, the displacement unit and the base.
using Segment = std::tuple<Aint, Aint, void*>;

class Window final : public Registered<Window, Context> {
public:
    static constexpr Slot predefined_slots = 1;

    Window(ContextId id, Ref<Group> group, Flavor flavor);
    ~Window() override;

    Target& own() const { return targets.own(); }
    bool spans_machines() const { return std::ssize(targets.directory.parts()) < size(); }

    // See rma/failure.hpp. Before the second throws, it waits until no access needs the program's buffers.
    bool has_failed() const { return unlikely(failure_ != nullptr); }
    void require_intact() {
        if (has_failed()) report_failure();
    }
    const Error& failure() const { return *failure_; }
    void give_up(const Error& cause);
    void meet_trouble() override;

    // This may wait for the target's answer.
    const Bounds& bounds_of(Target& target) {
        if (!target.knows_bounds) [[unlikely]]
            fetch_bounds(target);
        return target.bounds;
    }

    // These map what they need. The first tells whether loads and stores reach the target's memory.
    bool reaches(Target& target);
    LockTable& locks_of(Target& target);
    Client& client_to(Target& target);

    // Throws unless the target's memory holds all of the data. Only a dynamic window's owner knows its bounds.
    void check_bounds(const Target& target, const Extent& extent) const;

    Segment segment_of(int rank);

    Attachments& attachments();
    void attach(const void* base, Aint size);
    void detach(const void* base);

    // For the tag of an answer.
    int new_ticket() { return static_cast<int>(tickets_++ & 0x7fffffff); }

    void set_epoch(Epoch next) {
        epoch_ = next;
        all_open_ = next == Epoch::fence || next == Epoch::lock_all;
        all_locked_and_direct_ = next == Epoch::lock_all && clients.empty();
    }
    Epoch epoch() const { return epoch_; }
    bool all_open() const { return all_open_; }
    bool all_locked_and_direct() const { return all_locked_and_direct_; }

    void add_hold(Target& target, Hold hold) {
        target.holds.emplace_back() = hold;
        ++hold_count_;
        set_epoch(Epoch::locks);
    }
    void remove_hold(Target& target, Hold& hold) {
        if (&hold != &target.holds.back()) hold = target.holds.back();
        target.holds.pop_back();
        if (--hold_count_ == 0) set_epoch(Epoch::none);
    }

    // Calls that wait for nothing make progress now and then, since programs spin on them. Throws if the window has
    // failed.
    void keep_progress() {
        if (--calls_until_progress_ <= 0) [[unlikely]]
            make_progress();
    }
    void make_progress();

    void update_hints(const Info* info);  // collective
    void note_hints(const Info* info);
    Ref<Info> describe_hints() const;

    Targets targets;
    std::vector<Client*> clients;
    const Flavor flavor;
    bool serves = false;                                  // other ranks may send orders
    std::optional<transport::Registration> registration;  // of its own memory, once an origin has asked
    std::map<int, OriginState> origins;                   // of those that have sent a type or met an error

    bool has_stored = false;          // into mapped memory, since the last flush
    bool all_in_tables = false;       // in an epoch of MPI_Win_lock_all
    std::vector<int> locked_for_all;  // the ranks whose locks that epoch has got so far
    std::vector<int> used_for_all;    // the ranks of other machines that it, or the last one, has accessed
    std::vector<int> contended;       // the ranks at which it, or the last one, may have passed a waiter
    std::vector<int> started;         // the targets of MPI_Win_start
    bool exposed = false;             // by MPI_Win_post
    std::vector<Request*> completes;  // the receives that MPI_Win_wait waits for

    bool outlives_losses = false;  // all members have made it, and their jobs go on after a death
    bool has_voted = false;        // that this process makes no more accesses
    bool all_have_voted = false;

    bool threads_share_locks = false;  // under MPI_THREAD_MULTIPLE, one thread may wait for another's range
    bool noncontiguous = false;
    std::span<std::byte> all_parts;  // of a contiguous shared window
    WindowMemory memory;
    WindowMemory control;
    Attributes attributes;
    AttributeValue base_attribute, size_attribute, unit_attribute;

private:
    void fetch_bounds(Target& target);
    [[noreturn]] void report_failure();

    Epoch epoch_ = Epoch::none;
    bool all_open_ = false;
    bool all_locked_and_direct_ = false;
    int hold_count_ = 0;  // over all targets
    int calls_until_progress_ = 0;
    std::uint32_t tickets_ = 0;
    std::unique_ptr<Error> failure_;
    std::unique_ptr<Attachments> attachments_;
    Ref<Info> hints_;  // those that the program has set
    MemoryKinds memory_kinds_;
};

// These are collective. `info` may be null.
Ref<Window> create_window(void* base, Aint size, Aint unit, const Info* info, Communicator& comm);
Ref<Window> create_dynamic_window(const Info* info, Communicator& comm);
Ref<Window> allocate_window(Aint size, Aint unit, const Info* info, Communicator& comm);
Ref<Window> allocate_shared_window(Aint size, Aint unit, const Info* info, Communicator& comm);
// The window is gone even if this reports a death.
void free_window(Window& window);

// Says, for a report on a job that hangs, what a thread waits for in a window.
struct WindowWait : Link<> {
    WindowWait(const Window& in, int for_rank, std::optional<Claim> for_lock = {})
        : window(in), rank(for_rank), lock(for_lock) {
        all.push_back(*this);
    }
    ~WindowWait() { all.remove(*this); }
    WindowWait(const WindowWait&) = delete;
    WindowWait& operator=(const WindowWait&) = delete;

    static constinit inline List<WindowWait> all;

    const Window& window;
    int rank;
    std::optional<Claim> lock;  // or else an answer from that rank
    const void* thread = __builtin_thread_pointer();
};

}  // namespace tern
