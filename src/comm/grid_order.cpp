#include "comm/grid_order.hpp"

#include <algorithm>
#include <numeric>

#include "comm/strips.hpp"

namespace tern {
namespace {

// Estimates are roughest for small grids, which are also the cheapest to count.
constexpr int most_counted_cuts = 16, most_counted_cells = 1 << 16;

// The ranks of a placement, machine after machine.
class MachineOrder final : public RankMap {
public:
    explicit MachineOrder(launch::Placement placement) : placement_(std::move(placement)) {}

    int size() const override { return placement_.rank_count(); }
    int at(int position) const override { return placement_.rank_at(placement_.seat_at(position)); }
    int index_of(int rank) const override {
        if (rank < 0 || rank >= size()) return undefined;
        const auto [machine, index] = placement_.seat_of(rank);
        return placement_.first_position(machine) + index;
    }

private:
    launch::Placement placement_;
};

// Without the dimensions of extent 1, which hold no pairs of neighbours.
struct Shape {
    Shape(std::span<const int> all_dims, const std::vector<bool>& all_periods) {
        for (std::size_t dimension = 0; dimension < all_dims.size(); ++dimension) {
            if (all_dims[dimension] == 1) continue;
            dims.push_back(all_dims[dimension]);
            periods.push_back(all_periods[dimension]);
            cells *= dims.back();
        }
    }

    int dimensions() const { return static_cast<int>(dims.size()); }

    std::vector<int> dims;
    std::vector<bool> periods;
    int cells = 1;
};

template <class MachineOfCell>
Count count_halo(const Shape& shape, MachineOfCell machine_of) {
    Count halo = 0;
    for (int cell = 0; cell < shape.cells; ++cell) {
        const int machine = machine_of(cell);
        for (int dimension = shape.dimensions(), stride = 1; dimension-- > 0; stride *= shape.dims[dimension]) {
            const int last = shape.dims[dimension] - 1;
            if (cell / stride % (last + 1) < last)
                halo += machine_of(cell + stride) != machine;
            else if (shape.periods[dimension])
                halo += machine_of(cell - last * stride) != machine;
        }
    }
    return halo;
}

struct Cut {
    std::vector<int> pieces;
    int along;
    Count estimated_halo;
};

// Tries each way to cut strips of which one layer fits on a machine.
class CutSearch {
public:
    CutSearch(const Shape& shape, const launch::Placement& placement)
        : shape_(shape),
          machines_(placement.machine_count()),
          most_ranks_(placement.most_ranks()),
          wanted_(std::clamp(most_counted_cells / shape.cells, 1, most_counted_cuts)),
          pieces_(shape.dims.size(), 1) {
        for (int machine = 0; machine < machines_ - 1; ++machine)
            common_ranks_ = std::gcd(common_ranks_, placement.ranks_on(machine));
        for (along_ = 0; along_ < shape.dimensions(); ++along_) cut_from(0, 1);
    }

    const std::vector<Cut>& best() const { return best_; }

private:
    void cut_from(int dimension, int area) {
        if (dimension == shape_.dimensions()) return consider();
        if (dimension == along_) {
            pieces_[dimension] = 1;
            return cut_from(dimension + 1, area);
        }
        const int extent = shape_.dims[dimension];
        for (int width = 1, previous = 0; width <= std::min(extent, most_ranks_ / area); ++width) {
            pieces_[dimension] = (extent - 1) / width + 1;
            if (std::exchange(previous, pieces_[dimension]) != pieces_[dimension])
                cut_from(dimension + 1, area * width);
        }
    }

    void consider() {
        const Count halo = estimate();
        const auto worse =
            std::find_if(best_.begin(), best_.end(), [&](const Cut& cut) { return cut.estimated_halo > halo; });
        if (worse - best_.begin() == wanted_) return;
        best_.insert(worse, {pieces_, along_, halo});
        if (std::ssize(best_) > wanted_) best_.pop_back();
    }

    // Exact if the machines get equal boxes.
    Count estimate() const {
        Count halo = 0, strips = 1, area = 1, step = 0;  // `step` is what a border adds in the middle of a layer
        bool equal_strips = true;
        for (int dimension = shape_.dimensions(); dimension-- > 0;) {
            if (dimension == along_) continue;
            const int extent = shape_.dims[dimension], pieces = pieces_[dimension], width = (extent - 1) / pieces + 1;
            if (pieces > 1) halo += (pieces - 1 + shape_.periods[dimension]) * Count{shape_.cells / extent};
            if (width > 1) step += area;
            strips *= pieces;
            area *= width;
            equal_strips &= extent % pieces == 0;
        }
        const Count plane = shape_.cells / shape_.dims[along_];
        const bool whole_layers = equal_strips && common_ranks_ % area == 0;
        const bool whole_machines = equal_strips && shape_.cells / strips % common_ranks_ == 0 &&
                                    Count{machines_} * common_ranks_ == shape_.cells;
        const Count borders = machines_ - (whole_machines ? strips : 1);  // between machines inside a strip
        if (shape_.periods[along_] && borders > 0) halo += plane;
        return halo + borders * plane / strips + (whole_layers ? 0 : borders * step);
    }

    const Shape& shape_;
    int machines_;
    int most_ranks_;
    int wanted_;
    int common_ranks_ = 0;  // divides the ranks of all machines but the last
    std::vector<int> pieces_;
    int along_ = 0;
    std::vector<Cut> best_;
};

}  // namespace

Ref<Group> order_for_grid(Group& group, const launch::Placement& job, std::span<const int> dims,
                          const std::vector<bool>& periods) {
    // Members of several jobs do not know each other's machines.
    if (!within_this_job(group) || job.machine_count() == 1) return group;
    const launch::Placement placement = placement_of(group, job);
    if (placement.machine_count() == 1 || placement.machine_count() == group.size()) return group;

    const Shape shape(dims, periods);
    const CutSearch search(shape, placement);
    Count least = count_halo(shape, [&](int cell) { return placement.machine_of(cell); });
    std::shared_ptr<Strips> best;
    for (const Cut& cut : search.best()) {
        auto strips = std::make_shared<Strips>(shape.dims, cut.pieces, cut.along);
        const Count halo = count_halo(shape, [&](int cell) { return placement.seat_at(strips->at(cell)).machine; });
        if (halo >= least) continue;
        least = halo;
        best = std::move(strips);
    }
    return best ? group.select(std::make_shared<MachineOrder>(placement))->select(best) : Ref(group);
}

}  // namespace tern
