#include "rma/targets.hpp"

#include <bit>
#include <cassert>

namespace tern {
namespace {

// With this many, consecutive ranks never collide.
constexpr std::size_t least_places_for_each = 3;

}  // namespace

Targets::Targets(int own_rank) : own_(&known_.emplace_back()) {
    own_->rank = own_rank;
    rebuild_table();
}

Target& Targets::add(int rank) {
    assert(rank >= 0 && own_->on_this_machine());
    Target& target = known_.emplace_back();
    target.rank = rank;
    target.part = directory.find(rank);
    target.bounds = target.part ? target.part->bounds : own_->bounds;
    target.knows_bounds = target.part || equal_bounds;
    table_.size() < least_places_for_each* known_.size() ? rebuild_table() : enter(target);
    return target;
}

void Targets::enter(Target& target) {
    std::size_t at = home_of(target.rank);
    while (table_[at] != own_) at = after(at, target.rank);
    table_[at] = &target;
}

void Targets::rebuild_table() {
    table_.assign(std::bit_ceil(least_places_for_each * known_.size()), own_);
    shift_ = 32 - std::countr_zero(table_.size());
    for (Target& target : known_) enter(target);
}

}  // namespace tern
