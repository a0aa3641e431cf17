#include "datatype/constructors.hpp"

#include "base/breach.hpp"
#include "datatype/fortran_kinds.hpp"
#include "datatype/recipe.hpp"
#include "launch/client.hpp"

namespace tern {
namespace {

using ArgumentKind = Recipe::Kind;

class RecipeWriter {
public:
    RecipeWriter(Combiner combiner, bool large) : recipe_{combiner, large} {}

    RecipeWriter& add(ArgumentKind kind, Count value) { return add(kind, CountList(&value, 1)); }

    template <class T>
    RecipeWriter& add(ArgumentKind kind, std::span<const T> values) {
        std::vector<Count>& list = recipe_.arguments.emplace_back(Recipe::Argument{kind}).values;
        list.reserve(values.size());
        for (const T value : values) list.push_back(static_cast<Count>(value));
        return *this;
    }

    Ref<Datatype> build(std::span<const Ref<Datatype>> types) {
        recipe_.types.assign(types.begin(), types.end());
        std::vector<const Typemap*> parts;
        parts.reserve(types.size());
        for (const Ref<Datatype>& type : types) parts.push_back(&type->typemap());
        Typemap typemap = follow_recipe(recipe_, parts);
        return make<Datatype>(std::move(typemap), std::move(recipe_));
    }

    Ref<Datatype> build(const Ref<Datatype>& old) { return build(std::span(&old, 1)); }

private:
    Recipe recipe_;
};

ArgumentKind displacement_kind(Combiner combiner) {
    return counts_in_bytes(combiner) ? ArgumentKind::address : ArgumentKind::count;
}

void check_dimensions(CountList sizes) {
    if (sizes.empty()) fail(ErrorClass::arg, "an array must have at least one dimension");
}

void check_distribution(std::size_t dimension, Count size, Distribution distribution, int argument, int processes) {
    if (processes < 1) fail(ErrorClass::arg, "dimension {} of the grid has {} processes", dimension, processes);
    if (distribution == Distribution::none || argument == default_distribution_argument) return;
    if (argument < 1) fail(ErrorClass::arg, "the block size {} of dimension {} is not positive", argument, dimension);
    if (distribution == Distribution::block && Count{argument} * processes < size) {
        fail(ErrorClass::arg, "{} blocks of {} do not cover the {} elements of dimension {}", processes, argument, size,
             dimension);
    }
}

}  // namespace

Ref<Datatype> make_contiguous(Count count, Datatype& old, bool large) {
    return RecipeWriter(Combiner::contiguous, large).add(ArgumentKind::count, count).build(old);
}

// Such a stride cuts through the elements, so it was most likely meant in items.
[[gnu::cold]] static void warn_of_stride(Count stride, const Datatype& element) {
    static constinit bool warned = false;
    if (std::exchange(warned, true)) return;
    const ErrnoKeeper keeper;
    launch::print_message(
        fmt::format("tern: warning: MPI_Type_create_hvector: the stride counts bytes, and {} is less than one {}",
                    stride, element.description()));
}

Ref<Datatype> make_vector(Combiner combiner, Count count, Count block_length, Count stride, Datatype& old, bool large) {
    if (combiner == Combiner::hvector && old.predefined() && count > 1 && block_length > 0 && stride > 0 &&
        stride < old.size())
        warn_of_stride(stride, old);
    return RecipeWriter(combiner, large)
        .add(ArgumentKind::count, count)
        .add(ArgumentKind::count, block_length)
        .add(displacement_kind(combiner), stride)
        .build(old);
}

Ref<Datatype> make_indexed(Combiner combiner, CountList block_lengths, CountList displacements, Datatype& old,
                           bool large) {
    return RecipeWriter(combiner, large)
        .add(ArgumentKind::count, std::ssize(displacements))
        .add(ArgumentKind::count, block_lengths)
        .add(displacement_kind(combiner), displacements)
        .build(old);
}

Ref<Datatype> make_indexed_block(Combiner combiner, Count block_length, CountList displacements, Datatype& old,
                                 bool large) {
    return make_indexed(combiner, CountList(&block_length, 1), displacements, old, large);
}

Ref<Datatype> make_struct(CountList block_lengths, CountList displacements, std::span<const Ref<Datatype>> types,
                          bool large) {
    return RecipeWriter(Combiner::struct_, large)
        .add(ArgumentKind::count, std::ssize(displacements))
        .add(ArgumentKind::count, block_lengths)
        .add(ArgumentKind::address, displacements)
        .build(types);
}

Ref<Datatype> make_resized(Datatype& old, Aint lower_bound, Aint extent, bool large) {
    return RecipeWriter(Combiner::resized, large)
        .add(ArgumentKind::address, lower_bound)
        .add(ArgumentKind::address, extent)
        .build(old);
}

// The standard wants positive sizes here, but programs describe empty parts of arrays too.
Ref<Datatype> make_subarray(CountList sizes, CountList subsizes, CountList starts, ArrayOrder order, Datatype& old,
                            bool large) {
    check_dimensions(sizes);
    for (std::size_t i = 0; i < sizes.size(); ++i) {
        if (subsizes[i] >= 0 && subsizes[i] <= sizes[i] && starts[i] >= 0 && starts[i] <= sizes[i] - subsizes[i])
            continue;
        fail(ErrorClass::arg, "{} elements from {} on do not lie within the {} of dimension {}", subsizes[i], starts[i],
             sizes[i], i);
    }
    return RecipeWriter(Combiner::subarray, large)
        .add(ArgumentKind::integer, std::ssize(sizes))
        .add(ArgumentKind::count, sizes)
        .add(ArgumentKind::count, subsizes)
        .add(ArgumentKind::count, starts)
        .add(ArgumentKind::order, static_cast<Count>(order))
        .build(old);
}

Ref<Datatype> make_darray(int size, int rank, CountList global_sizes, std::span<const Distribution> distributions,
                          std::span<const int> distribution_arguments, std::span<const int> grid, ArrayOrder order,
                          Datatype& old, bool large) {
    check_dimensions(global_sizes);
    if (size < 1) fail(ErrorClass::arg, "the number of processes, {}, is not positive", size);
    if (rank < 0 || rank >= size) fail(ErrorClass::rank, "rank {} is not among the {} processes", rank, size);
    Count processes = 1;
    for (std::size_t i = 0; i < grid.size(); ++i) {
        if (global_sizes[i] < 0) fail(ErrorClass::arg, "the size {} of dimension {} is negative", global_sizes[i], i);
        check_distribution(i, global_sizes[i], distributions[i], distribution_arguments[i], grid[i]);
        if (processes <= size) processes *= grid[i];
    }
    if (processes != size) fail(ErrorClass::arg, "the grid's sizes do not multiply to the {} processes", size);

    return RecipeWriter(Combiner::darray, large)
        .add(ArgumentKind::integer, size)
        .add(ArgumentKind::integer, rank)
        .add(ArgumentKind::integer, std::ssize(global_sizes))
        .add(ArgumentKind::count, global_sizes)
        .add(ArgumentKind::distribution, distributions)
        .add(ArgumentKind::distribution_argument, distribution_arguments)
        .add(ArgumentKind::integer, grid)
        .add(ArgumentKind::order, static_cast<Count>(order))
        .build(old);
}

Ref<Datatype> duplicate(Datatype& old) {
    const Ref<Datatype> original = old;  // a copy callback may free it
    Ref<Datatype> type = RecipeWriter(Combiner::dup, false).build(original);
    if (old.committed()) type->commit();
    type->attributes.copy_from(old.attributes, old.slot(), type->slot());
    return type;
}

void prepare_to_free(Datatype& type) {
    if (is_fortran_kind(type)) {
        return tolerate_breach(ErrorClass::type,
                               "types from MPI_Type_create_f90_* count as predefined, and cannot be freed");
    }
    type.attributes.clear(type.slot());
}

}  // namespace tern
