// Cartesian topologies. Ranks fill the grid in row-major order.
#pragma once

#include <tuple>

#include "comm/communicator.hpp"
#include "p2p/lattice.hpp"

namespace tern {

class Cartesian final : public Topology {
public:
    // Throws unless the communicator has a Cartesian topology.
    static const Cartesian& of(const Communicator& comm) {
        return static_cast<const Cartesian&>(comm.topology_of_kind(TopologyKind::cartesian));
    }

    Cartesian(std::vector<int> dims, std::vector<bool> periods, int own_rank);

    TopologyKind kind() const override { return TopologyKind::cartesian; }
    Neighbours neighbours() const override { return {neighbours_, neighbours_, true}; }

    int dimensions() const { return static_cast<int>(dims_.size()); }
    const std::vector<int>& dims() const { return dims_; }
    const std::vector<bool>& periods() const { return periods_; }

    // Returns the topology if arrays of `length` items can hold a value for each dimension.
    const Cartesian& fitting(int length) const;
    // For a caller that stores only what fits.
    const Cartesian& cut_to(int length) const;

    std::vector<int> coords_of(int rank) const;
    int rank_at(std::span<const int> coords) const;
    // The extents, the periods and this process's coordinates.
    auto shape_and_place() const { return std::tuple(dims_, periods_, coords_of(own_rank_)); }
    // This process's source and destination; either may be proc_null.
    std::pair<int, int> shift(int direction, Count steps) const {
        return {shifted(direction, -steps), shifted(direction, steps)};
    }

    // The ranks that differ from this process only in the dimensions that remain.
    Lattice subgrid_ranks(const std::vector<bool>& remain) const;

private:
    int shifted(int direction, Count steps) const;
    // Negative if the coordinate lies outside a dimension that is not periodic.
    int wrapped(int direction, Count coordinate) const;
    int own_coordinate(int direction) const { return own_rank_ / strides_[direction] % dims_[direction]; }

    std::vector<int> dims_;
    std::vector<bool> periods_;
    std::vector<int> strides_;  // how far ranks are apart along each dimension
    std::vector<int> neighbours_;
    int nodes_ = 1;
    int own_rank_;
};

// This process's rank in such a grid with reordering, or `undefined`.
int map_to_grid(Communicator& comm, std::span<const int> dims, const std::vector<bool>& periods);

// Null for the processes that the grid has no place for.
Ref<Communicator> create_grid(Communicator& comm, std::vector<int> dims, std::vector<bool> periods, bool reorder);
Ref<Communicator> create_subgrid(Communicator& comm, const std::vector<bool>& remain);

}  // namespace tern
