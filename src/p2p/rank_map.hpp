// A sequence of distinct ranks that a formula gives, so that it takes the same memory at any length. It never changes.
#pragma once

namespace tern {

class RankMap {
public:
    virtual ~RankMap() = default;

    virtual int size() const = 0;
    virtual int at(int index) const = 0;
    // The inverse. `undefined` for a rank that is not in the sequence.
    virtual int index_of(int rank) const = 0;
};

}  // namespace tern
