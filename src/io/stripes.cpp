#include "io/stripes.hpp"

#include <limits>

namespace tern {
namespace {

// No data lies at the highest offset, so it can stand for all beyond.
Offset saturated(__int128_t offset) {
    return static_cast<Offset>(std::min<__int128_t>(offset, std::numeric_limits<Offset>::max()));
}

}  // namespace

Count Stripes::round_of(Offset offset) const {
    const Count slices = (stripe_size + slice_size - 1) / slice_size;
    return offset / stripe_size / columns * slices + offset % stripe_size / slice_size;
}

Run Stripes::slice_at(Offset offset) const {
    const Offset begin = offset - offset % stripe_size % slice_size;
    return {begin, std::min(slice_size, end_of_stripe(offset) - begin)};
}

Offset Stripes::end_of_stripe(Offset offset) const {
    return saturated((__int128_t{offset / stripe_size} + 1) * stripe_size);
}

Offset Stripes::next_in_column(Offset offset, int column) const {
    const Count ahead = (column - column_of(offset) + columns) % columns;
    return ahead == 0 ? offset : saturated((__int128_t{offset / stripe_size} + ahead) * stripe_size);
}

int Stripes::aggregator_of(int column, const coll::Geometry& geometry) const {
    const Count number = column % aggregators;
    const launch::Placement* placement = geometry.placement();
    if (!placement) return static_cast<int>(number * geometry.size() / aggregators);

    const Count machines = placement->machine_count();
    if (aggregators <= machines) return placement->rank_at({static_cast<int>(number * machines / aggregators), 0});
    const int machine = static_cast<int>(number % machines);
    const Count on_machine = (aggregators - machine + machines - 1) / machines;
    return placement->rank_at(
        {machine, static_cast<int>(number / machines * placement->ranks_on(machine) / on_machine)});
}

}  // namespace tern
