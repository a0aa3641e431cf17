// The parts of one target's window that incomplete accesses have touched, kept to find those that conflict.
#pragma once

#include <array>
#include <map>

#include "rma/inspector.hpp"

namespace tern::tool {

struct Touch {
    Aint begin = 0, end = 0;  // in bytes from the window's base
    WindowAccess::Kind kind{};
    Count site = 0;  // an index into a table of the owner's

    void serialise(auto& archive) { archive(begin, end, kind, site); }
};

class Touches {
public:
    // Null if there is none.
    const Touch* find_conflict(const Touch& touch) const;
    // Does nothing once there are very many.
    void add(Touch touch);

    // What has been read is complete at the target as soon as it is at the origin.
    void complete(Completion completion);

    std::vector<Touch> list() const;

private:
    using Disjoint = std::map<Aint, Touch>;  // by their ends

    Disjoint& of(WindowAccess::Kind kind) { return by_kind_[static_cast<std::size_t>(kind)]; }

    std::array<Disjoint, static_cast<std::size_t>(WindowAccess::Kind::atomic_read) + 1> by_kind_;
};

}  // namespace tern::tool
