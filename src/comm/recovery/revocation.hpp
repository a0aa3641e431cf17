// Takes a revocation to all survivors, if any survivor has heard of it.
//
// Whoever hears of it tells the members that are 1, 2, 4 and so on places ahead, so it takes logarithmic steps. In
// place of one that is lost, or cannot hand it on, it tells one further ahead. The first link goes to the very next
// that can, so those links alone form a ring. The others take growing strides, or all would end behind the same lost
// node.
#pragma once

#include <set>

#include "comm/recovery/members.hpp"

namespace tern::recovery {

class Revocation {
public:
    explicit Revocation(Members& members) : members_(&members) {}
    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the implied 0 for a pointer
    friend auto operator<=>(const Revocation&, const Revocation&) = default;

    bool has_begun() const { return has_begun_; }

    void begin();
    void hear(int sender, const Notice& notice);
    void note_losses();

private:
    Members* members_;
    bool has_begun_ = false;
    std::set<int> informed_;
    std::set<int> unaware_;
};

}  // namespace tern::recovery
