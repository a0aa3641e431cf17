// What the tests of messages share.
#pragma once

#include <string_view>

#include "gpu/device.hpp"

namespace test {

// Of ints: in a cell, in one packet, eager in pieces, and long enough for several pinned buffers.
inline constexpr int telling_counts[] = {2, 1001, 12'345, 200'003};
inline constexpr int long_count = telling_counts[3];

inline bool is_over_network() {
    const char* transport = std::getenv("TERN_TRANSPORT");
    return transport && std::string_view(transport) == "net";
}

inline std::vector<int> values_of(int owner, int count) { return sequence(count, 10'000'000 * (owner + 1)); }

inline int pass_on(const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count,
                   MPI_Datatype in_type) {
    return MPI_Sendrecv(out, out_count, out_type, next_rank(), 0, in, in_count, in_type, previous_rank(), 0,
                        MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
inline int pass_on(const Array<>& out, const Array<>& in) {
    return pass_on(out.data(), static_cast<int>(out.size()), MPI_INT, in.data(), static_cast<int>(in.size()), MPI_INT);
}

// How far one of the stand-in's counts has grown.
class Growth {
public:
    explicit Growth(const char* name) : name_(name), before_(counted(name)) {}
    std::int64_t operator()() const { return counted(name_) - before_; }

private:
    const char* name_;
    std::int64_t before_;
};

}  // namespace test
