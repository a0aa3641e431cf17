// What the processes of a file count together: the shared pointer, and the tickets of a lock. The counters lie in a
// window at the first process. They are processor atomics on that machine and are served from afar whatever that
// process is doing. Nothing of them is in the file system. They fail with that window, when any process dies.
#pragma once

#include "base/object.hpp"
#include "base/types.hpp"

namespace tern {

class Communicator;
class Window;
enum class PredefinedOp : Slot;

class SharedCounters {
public:
    // This and free() are collective. One process must call start() before any other use.
    explicit SharedCounters(Communicator& comm);
    SharedCounters(SharedCounters&& other) noexcept;
    ~SharedCounters();
    void start(Count pointer);
    void free();
    // In place of free(), where the opening of the file has failed.
    void abandon();

    // Returns the value before.
    Count advance_pointer(Count etypes);
    void set_pointer(Count position);

    // Admits one thread of one process at a time, in the order in which they ask. Not for use inside a task.
    void lock();
    void unlock();

private:
    enum class Counter { pointer, next_ticket, admitted_ticket, count };

    Count update(Counter counter, PredefinedOp op, Count operand);

    Ref<Window> window_;
};

}  // namespace tern
