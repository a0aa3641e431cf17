#include "comm/locality.hpp"

#include "comm/constructors.hpp"
#include "launch/job.hpp"

namespace tern {

Ref<Communicator> split_by_type(Communicator& comm, SplitType type, int key, const Info* info) {
    // Only the ranks of one job share memory.
    const launch::Job& job = launch::job();
    const Color color = type == SplitType::none ? no_color : Color{job.id} << 31 | job.machine;
    Ref<Communicator> part = split_by_color(comm, color, key);
    if (part) part->hints.update(info);
    return part;
}

}  // namespace tern
