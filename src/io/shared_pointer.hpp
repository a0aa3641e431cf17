// A file's shared pointer: a counter in a window at the first process. It is a processor atomic on that machine and is
// served from afar whatever that process is doing. Nothing of it is in the file system.
#pragma once

#include "base/object.hpp"
#include "base/types.hpp"

namespace tern {

class Communicator;
class Window;
enum class PredefinedOp : Slot;

class SharedPointer {
public:
    // This and free() are collective. The value is undefined until it is set.
    explicit SharedPointer(Communicator& comm);
    ~SharedPointer();
    void free();

    // Returns the value before.
    Count advance(Count etypes);
    void set(Count position);

private:
    Count update(PredefinedOp op, Count operand);

    Ref<Window> window_;
};

}  // namespace tern
