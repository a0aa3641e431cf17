// What a Recipe means: the type map that it makes, and its form for MPI_Type_get_envelope and MPI_Type_get_contents.
#pragma once

#include <span>

#include "datatype/datatype.hpp"

namespace tern {

// Whether the combiner's strides or displacements are bytes, rather than extents of the old type.
bool counts_in_bytes(Combiner combiner);

// `parts` stand in for the recipe's types, of which there is at least one unless it makes a struct.
Typemap follow_recipe(const Recipe& recipe, std::span<const Typemap* const> parts);

struct ContentCounts {
    Count integers = 0, addresses = 0, large_counts = 0, types = 0;
};

// `large` says that the caller can take large counts; if it cannot, a type that has them is an error.
ContentCounts count_contents(const Datatype& type, bool large);

// A type to hand back to the program: itself if it counts as predefined, or else a twin for the program to free.
Ref<Datatype> reveal(Datatype& type);

struct Contents {
    // Some integers are constants, which the binding translates.
    struct Integer {
        Recipe::Kind kind;
        int value;
    };

    std::vector<Integer> integers;
    std::vector<Aint> addresses;
    std::vector<Count> large_counts;
    std::vector<Ref<Datatype>> types;
};

// `room` is what the caller's arrays hold.
Contents contents_of(const Datatype& type, const ContentCounts& room, bool large);

}  // namespace tern
