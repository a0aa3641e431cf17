// The predefined attributes of windows.
#pragma once

#include "kinds/attributes.hpp"
#include "rma/window.hpp"

namespace tern::binding {

inline PredefinedAttribute predefined_attribute(Window& window, int keyval) {
    static constexpr AttributeValue unified{MPI_WIN_UNIFIED, true};
    static constexpr AttributeValue flavors[] = {{MPI_WIN_FLAVOR_CREATE, true},  // in the order of Flavor
                                                 {MPI_WIN_FLAVOR_ALLOCATE, true},
                                                 {MPI_WIN_FLAVOR_DYNAMIC, true},
                                                 {MPI_WIN_FLAVOR_SHARED, true}};
    switch (keyval) {
        case MPI_WIN_BASE: return &window.base_attribute;
        case MPI_WIN_SIZE: return &window.size_attribute;
        case MPI_WIN_DISP_UNIT: return &window.unit_attribute;
        case MPI_WIN_CREATE_FLAVOR: return &flavors[static_cast<int>(window.flavor)];
        case MPI_WIN_MODEL: return &unified;
        default: return {};
    }
}

}  // namespace tern::binding
