#include "datatype/recipe.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "datatype/constructors.hpp"
#include "datatype/fortran_kinds.hpp"

namespace tern {
namespace {

Count argument_of(const Recipe& recipe, std::size_t argument, std::size_t index = 0) {
    return recipe.arguments[argument].values[index];
}

// For the indexed types and structs. A single block length or part stands for all blocks.
Typemap join_blocks(CountList lengths, CountList displacements, Aint unit, std::span<const Typemap* const> parts) {
    TypemapSequence blocks;
    for (std::size_t i = 0; i < displacements.size(); ++i) {
        const Count length = lengths[std::min(i, lengths.size() - 1)];
        const Typemap& part = *parts[std::min(i, parts.size() - 1)];
        if (length > 0) blocks.append(part.repeated(length), checked_product(displacements[i], unit));
    }
    return blocks.finish();
}

// The part of one dimension that a process has: `block` elements from `first` on, and again every `period`.
struct Share {
    Count size, first, block, period;
};

Typemap take_share(const Typemap& element, Share share) {
    const Aint extent = element.extent();
    const Aint whole = checked_product(share.size, extent);
    TypemapSequence pieces;
    if (share.block > 0 && share.first < share.size) {
        const Count earlier_blocks = (share.size - share.first - 1) / share.period;
        const Count last = share.first + earlier_blocks * share.period;
        const Count last_block = std::min(share.block, share.size - last);
        const Count whole_blocks = earlier_blocks + (last_block == share.block ? 1 : 0);
        const Aint stride = earlier_blocks > 0 ? share.period * extent : 0;
        pieces.append(element.repeated(share.block).repeated(whole_blocks, stride), share.first * extent);
        if (last_block < share.block) pieces.append(element.repeated(last_block), last * extent);
    }
    return pieces.finish().resized(0, whole);
}

Typemap take_shares(Typemap element, std::vector<Share> shares, Count order) {
    if (static_cast<ArrayOrder>(order) == ArrayOrder::c) std::reverse(shares.begin(), shares.end());
    for (const Share share : shares) element = take_share(element, share);
    return element;
}

Typemap subarray_typemap(const Recipe& recipe, const Typemap& element) {
    std::vector<Share> shares(argument_of(recipe, 0));
    for (std::size_t i = 0; i < shares.size(); ++i) {
        const Count size = argument_of(recipe, 1, i);
        shares[i] = {size, argument_of(recipe, 3, i), argument_of(recipe, 2, i), size};
    }
    return take_shares(element, std::move(shares), argument_of(recipe, 4));
}

Count distribution_block(Count size, Distribution distribution, Count argument, Count processes) {
    if (distribution == Distribution::none) return size;
    if (argument != default_distribution_argument) return std::min(argument, size);
    return distribution == Distribution::cyclic ? 1 : size / processes + (size % processes != 0 ? 1 : 0);
}

Typemap darray_typemap(const Recipe& recipe, const Typemap& element) {
    std::vector<Share> shares(argument_of(recipe, 2));
    Count rank = argument_of(recipe, 1);  // the grid is in row-major order, whatever the array's
    for (std::size_t i = shares.size(); i-- > 0;) {
        const Count size = argument_of(recipe, 3, i);
        const auto distribution = static_cast<Distribution>(argument_of(recipe, 4, i));
        const Count processes = argument_of(recipe, 6, i);
        const Count block = distribution_block(size, distribution, argument_of(recipe, 5, i), processes);
        const Count period = checked_product(block, processes);
        shares[i] = {size, rank % processes * block, block, period};
        rank /= processes;
    }
    return take_shares(element, std::move(shares), argument_of(recipe, 7));
}

// Which of the arrays of MPI_Type_get_contents takes an argument.
Count ContentCounts::*array_for(const Recipe& recipe, Recipe::Kind kind) {
    if (recipe.large && (kind == Recipe::Kind::count || kind == Recipe::Kind::address))
        return &ContentCounts::large_counts;
    return kind == Recipe::Kind::address ? &ContentCounts::addresses : &ContentCounts::integers;
}

}  // namespace

bool counts_in_bytes(Combiner combiner) {
    return combiner == Combiner::hvector || combiner == Combiner::hindexed || combiner == Combiner::hindexed_block ||
           combiner == Combiner::struct_;
}

Typemap follow_recipe(const Recipe& recipe, std::span<const Typemap* const> parts) {
    if (parts.empty()) return {};
    const Typemap& old = *parts[0];
    const Aint unit = counts_in_bytes(recipe.combiner) ? 1 : old.extent();
    switch (recipe.combiner) {
        case Combiner::contiguous: return old.repeated(argument_of(recipe, 0));
        case Combiner::vector:
        case Combiner::hvector:
            return old.repeated(argument_of(recipe, 1))
                .repeated(argument_of(recipe, 0), checked_product(argument_of(recipe, 2), unit));
        case Combiner::indexed:
        case Combiner::hindexed:
        case Combiner::indexed_block:
        case Combiner::hindexed_block:
        case Combiner::struct_: return join_blocks(recipe.arguments[1].values, recipe.arguments[2].values, unit, parts);
        case Combiner::subarray: return subarray_typemap(recipe, old);
        case Combiner::darray: return darray_typemap(recipe, old);
        case Combiner::resized: return old.resized(argument_of(recipe, 0), argument_of(recipe, 1));
        default: return old;
    }
}

ContentCounts count_contents(const Datatype& type, bool large) {
    const Recipe& recipe = type.recipe();
    ContentCounts counts{.types = std::ssize(recipe.types)};
    for (const auto& [kind, values] : recipe.arguments) counts.*array_for(recipe, kind) += std::ssize(values);
    if (counts.large_counts > 0 && !large) {
        fail(ErrorClass::type, "{} was made with large counts, so only the _c form can decode it", type.description());
    }
    return counts;
}

Ref<Datatype> reveal(Datatype& type) {
    if (type.predefined() || is_fortran_kind(type)) return type;
    Ref<Datatype> twin = make<Datatype>(type.typemap(), type.recipe());
    if (type.committed()) twin->commit();
    return twin;
}

Contents contents_of(const Datatype& type, const ContentCounts& room, bool large) {
    const Recipe& recipe = type.recipe();
    if (recipe.combiner == Combiner::named) fail(ErrorClass::type, "{} is predefined and has no contents", type.name);
    const ContentCounts needed = count_contents(type, large);
    if (needed.integers > room.integers || needed.addresses > room.addresses ||
        needed.large_counts > room.large_counts || needed.types > room.types) {
        fail(ErrorClass::arg, "the arrays must hold {} integers, {} addresses, {} large counts and {} datatypes",
             needed.integers, needed.addresses, needed.large_counts, needed.types);
    }

    Contents contents;
    for (const auto& [kind, values] : recipe.arguments) {
        const auto array = array_for(recipe, kind);
        if (array == &ContentCounts::integers) {
            for (const Count value : values) contents.integers.push_back({kind, static_cast<int>(value)});
        } else {
            std::vector<Count>& list = array == &ContentCounts::addresses ? contents.addresses : contents.large_counts;
            list.insert(list.end(), values.begin(), values.end());
        }
    }
    for (const Ref<Datatype>& part : recipe.types) contents.types.push_back(reveal(*part));
    return contents;
}

}  // namespace tern
