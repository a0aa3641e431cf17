// Takes a revocation to all survivors, if any survivor has heard of it.
//
// Whoever hears of it tells the members that are 1, 2, 4 and so on places ahead, so it takes logarithmic steps. In
// place of one that is lost, or cannot hand it on, it tells the next. The first of these links alone form a ring.
#pragma once

#include <set>

#include "comm/recovery/members.hpp"

namespace tern::recovery {

class Revocation {
public:
    explicit Revocation(Members& members) : members_(&members) {}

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
