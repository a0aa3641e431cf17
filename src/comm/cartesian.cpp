#include "comm/cartesian.hpp"

#include "base/breach.hpp"
#include "comm/constructors.hpp"
#include "comm/grid_order.hpp"
#include "launch/job.hpp"

namespace tern {
namespace {

int checked_grid_size(Communicator& comm, std::span<const int> dims) {
    const int processes = comm.as_intra().size();
    Count nodes = 1;
    for (const int extent : dims) {
        if (extent < 1)
            fail(ErrorClass::dims, "an extent of the grid is {}; MPI_Dims_create can fill in zeros", extent);
        nodes *= extent;
        if (nodes > processes)
            fail(ErrorClass::arg, "the grid has {} nodes or more, but the communicator has {} processes", nodes,
                 processes);
    }
    return static_cast<int>(nodes);
}

Ref<Group> grid_members(Communicator& comm, std::span<const int> dims, const std::vector<bool>& periods, bool reorder) {
    Ref<Group> members = first_members(comm, checked_grid_size(comm, dims));
    return reorder ? order_for_grid(*members, launch::job().placement, dims, periods) : members;
}

}  // namespace

Cartesian::Cartesian(std::vector<int> dims, std::vector<bool> periods, int own_rank)
    : dims_(std::move(dims)), periods_(std::move(periods)), strides_(dims_.size()), own_rank_(own_rank) {
    for (int direction = dimensions() - 1; direction >= 0; --direction) {
        strides_[direction] = nodes_;
        nodes_ *= dims_[direction];
    }
    for (int direction = 0; direction < dimensions(); ++direction) {
        neighbours_.push_back(shifted(direction, -1));
        neighbours_.push_back(shifted(direction, 1));
    }
}

const Cartesian& Cartesian::fitting(int length) const {
    if (length < dimensions())
        fail(ErrorClass::arg, "maxdims is {}, but the grid has {} dimensions", length, dimensions());
    return *this;
}

const Cartesian& Cartesian::cut_to(int length) const {
    if (length < dimensions())
        tolerate_breach(ErrorClass::arg, "maxdims is {}, but the grid has {} dimensions", length, dimensions());
    return *this;
}

int Cartesian::wrapped(int direction, Count coordinate) const {
    const int extent = dims_[direction];
    if (periods_[direction]) return static_cast<int>((coordinate % extent + extent) % extent);
    return coordinate >= 0 && coordinate < extent ? static_cast<int>(coordinate) : -1;
}

std::vector<int> Cartesian::coords_of(int rank) const {
    checked_member(rank, nodes_, "rank");
    std::vector<int> coords(dims_.size());
    for (int direction = 0; direction < dimensions(); ++direction)
        coords[direction] = rank / strides_[direction] % dims_[direction];
    return coords;
}

int Cartesian::rank_at(std::span<const int> coords) const {
    int rank = 0;
    for (int direction = 0; direction < dimensions(); ++direction) {
        const int coordinate = wrapped(direction, coords[direction]);
        if (coordinate < 0)
            fail(ErrorClass::arg,
                 "the coordinate {} lies outside dimension {}, which has extent {} and is not periodic",
                 coords[direction], direction, dims_[direction]);
        rank += coordinate * strides_[direction];
    }
    return rank;
}

int Cartesian::shifted(int direction, Count steps) const {
    if (direction < 0 || direction >= dimensions())
        fail(ErrorClass::arg, "the direction is {}, but the grid has {} dimensions", direction, dimensions());
    const int from = own_coordinate(direction);
    const int to = wrapped(direction, from + steps);
    return to < 0 ? proc_null : own_rank_ + (to - from) * strides_[direction];
}

Lattice Cartesian::subgrid_ranks(const std::vector<bool>& remain) const {
    int first = own_rank_, size = 1;
    std::vector<Lattice::Axis> axes;
    for (int direction = dimensions() - 1; direction >= 0; --direction) {
        if (!remain[direction]) continue;
        first -= own_coordinate(direction) * strides_[direction];
        size *= dims_[direction];
        axes.push_back({dims_[direction], strides_[direction]});
    }
    return {first, size, axes};
}

int map_to_grid(Communicator& comm, std::span<const int> dims, const std::vector<bool>& periods) {
    return grid_members(comm, dims, periods, true)->own_rank();
}

Ref<Communicator> create_grid(Communicator& comm, std::vector<int> dims, std::vector<bool> periods, bool reorder) {
    Ref<Communicator> grid = create_common(comm, *grid_members(comm, dims, periods, reorder));
    if (grid) grid->topology = make<Cartesian>(std::move(dims), std::move(periods), grid->rank());
    return grid;
}

Ref<Communicator> create_subgrid(Communicator& comm, const std::vector<bool>& remain) {
    const Cartesian& grid = Cartesian::of(comm);
    std::vector<int> dims;
    std::vector<bool> periods;
    for (int direction = 0; direction < grid.dimensions(); ++direction) {
        if (!remain[direction]) continue;
        dims.push_back(grid.dims()[direction]);
        periods.push_back(grid.periods()[direction]);
    }
    const Ref<Group> members = comm.group().select(std::make_shared<Lattice>(grid.subgrid_ranks(remain)));
    Ref<Communicator> subgrid = create(comm, *members);
    subgrid->topology = make<Cartesian>(std::move(dims), std::move(periods), subgrid->rank());
    return subgrid;
}

}  // namespace tern
