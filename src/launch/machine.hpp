// What the launcher and the ranks ask of the machine that they run on.
#pragma once

#include <sched.h>

#include <array>
#include <span>
#include <string>

#include "base/descriptor.hpp"
#include "launch/job.hpp"

namespace tern::launch {

// A set of the kernel's processors, that is, of hardware threads.
class CpuSet {
public:
    static CpuSet of_this_thread();

    void add(unsigned cpu) { CPU_SET_S(cpu, sizeof parts_, parts_.data()); }
    void add(const CpuSet& other) { CPU_OR_S(sizeof parts_, parts_.data(), parts_.data(), other.parts_.data()); }
    bool has(unsigned cpu) const { return CPU_ISSET_S(cpu, sizeof parts_, parts_.data()); }
    int count() const { return CPU_COUNT_S(sizeof parts_, parts_.data()); }
    bool bind_this_thread() const { return sched_setaffinity(0, sizeof parts_, parts_.data()) == 0; }

private:
    std::array<cpu_set_t, 8> parts_{};  // for the 8,192 processors that Linux can be built for
};

// How many ranks can run at once on `allowed` within this process's cgroup quota.
int usable_cores(const CpuSet& allowed);

// That of the first of the processors.
Location location_of(const CpuSet& allowed);

// Moves this thread to the core that it would have if `ranks` were dealt out in blocks, but leaves it free to move.
// The kernel is slow to even out ranks that yield, and puts neighbours together only by chance.
void start_on_own_core(int index, int ranks);

// The bytes that the machine could give now, swap included, or the limit of this process's cgroup if that is less.
long available_memory();

// For a failure whose cause is vague: "; " and a phrase for each limit of this process that may be to blame.
std::string tight_limits();

Descriptor create_node_memory();

// Call before a library may open descriptors. Any of 0 to 2 that is closed becomes /dev/null, so that the program's
// input and output cannot meet that library's sockets.
void plug_standard_streams();

void fill_randomly(std::span<std::byte> bytes);

template <class Value>
Value random_value() {
    Value value{};
    fill_randomly(std::as_writable_bytes(std::span(&value, 1)));
    return value;
}

std::string host_name();
std::string current_directory();

}  // namespace tern::launch
