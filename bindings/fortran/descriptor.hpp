// How compilers pass an assumed-rank argument. The descriptor itself tells which one made it, so one library serves
// both.
#pragma once

#include <cstddef>

namespace tern::fortran {

// Of gfortran 8 and later.
struct GnuShape {
    struct Dimension {
        std::ptrdiff_t spans, lower_bound, upper_bound;
    };

    std::size_t offset;
    std::size_t element_size;
    int version;
    signed char rank, type;
    short attribute;
    std::ptrdiff_t span;
    Dimension dimensions[15];  // only `rank` of them exist

    std::ptrdiff_t extent(int index) const { return dimensions[index].upper_bound - dimensions[index].lower_bound + 1; }
    std::ptrdiff_t stride(int index) const { return dimensions[index].spans * believed_span(); }

    // The span exceeds the element in a pointer to a component. But gfortran leaves it unset when an assignment such as
    // `a = reshape(...)` allocates the array, and nothing else tells the two apart.
    std::ptrdiff_t believed_span() const {
        constexpr std::ptrdiff_t largest_structure = 1 << 30;
        const auto size = static_cast<std::ptrdiff_t>(element_size);
        return span > size && span <= largest_structure ? span : size;
    }
};

// Of LLVM's flang, as in its ISO_Fortran_binding.h.
struct FlangShape {
    struct Dimension {
        std::ptrdiff_t lower_bound, extent, stride;
    };

    std::size_t element_size;
    int version;
    unsigned char rank;
    signed char type;  // never 0
    unsigned char attribute, extra;
    Dimension dimensions[15];

    std::ptrdiff_t extent(int index) const { return dimensions[index].extent; }
    std::ptrdiff_t stride(int index) const { return dimensions[index].stride; }
};

struct Descriptor {
    void* address;
    union {
        GnuShape gnu;
        FlangShape flang;
    };

    // In gfortran's, that byte is bits 40 to 47 of the size of one element.
    bool is_flangs() const { return flang.type != 0; }
    static_assert(offsetof(FlangShape, type) == offsetof(GnuShape, element_size) + 5);

    template <class Function>
    auto with_shape(Function function) const {
        return is_flangs() ? function(flang) : function(gnu);
    }
    std::size_t element_size() const { return is_flangs() ? flang.element_size : gnu.element_size; }
};

}  // namespace tern::fortran
