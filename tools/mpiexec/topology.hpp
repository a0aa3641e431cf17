// The layout of the processors that this process may use, as hwloc reads it.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "mpiexec/plan.hpp"

namespace tern::mpiexec {

// A hardware thread.
struct Processor {
    int id = 0;  // the kernel's
    std::array<int, static_cast<int>(Unit::machine) + 1> units{};

    // The number of the unit that holds it, counted through the machine from 0.
    int number_of(Unit unit) const { return units[static_cast<int>(unit)]; }
};

// In the order of the hardware's hierarchy, so that those of one unit are adjacent.
using Processors = std::span<const Processor>;

std::vector<Processor> read_topology();

// Cuts where one unit ends and the next begins.
std::vector<Processors> units_in(Processors processors, Unit unit);

}  // namespace tern::mpiexec
