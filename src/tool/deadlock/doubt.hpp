// Whether something other than a packet from the job could still wake this rank.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace tern::tool {

struct Doubt {
    enum class Level {
        none,
        passing,  // a thread that may not call MPI is sleeping or reading; it stops counting after a longer wait
        lasting,
    };

    Level level = Level::none;
    std::string reason;

    void add(Doubt other) {
        if (other.level > level) *this = std::move(other);
    }
    void serialise(auto& archive) { archive(level, reason); }
};

class DoubtFinder {
public:
    // A thread is idle if it has used no processor time since the last look.
    Doubt look(std::span<const int> threads_asleep_in_mpi);

private:
    std::uint64_t ticks_ = 0;
};

}  // namespace tern::tool
