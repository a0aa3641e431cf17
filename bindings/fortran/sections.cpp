#include "fortran/sections.hpp"

#include <cstring>
#include <forward_list>
#include <memory>

#include "kinds/fortran_support.hpp"

namespace tern::fortran {

using Axis = SectionAxis;

namespace {

// The innermost comes first.
std::vector<Axis> axes_of(const Descriptor& section) {
    return section.with_shape([](const auto& shape) {
        std::vector<Axis> axes;
        axes.reserve(shape.rank);
        for (int index = 0; index < shape.rank; ++index) axes.push_back({shape.extent(index), shape.stride(index)});
        return axes;
    });
}

MPI_Count items_along(const std::vector<Axis>& axes, std::size_t axis_count) {
    MPI_Count items = 1;
    for (std::size_t index = 0; index < axis_count; ++index) items *= axes[index].extent;
    return items;
}

// The first `count` items along the axes: some whole slices of the outermost, then some of the next, and so on.
MPI_Datatype leading_items(MPI_Count count, MPI_Datatype item, const std::vector<Axis>& axes) {
    std::vector<MPI_Datatype> slices = {item};
    for (const Axis& axis : axes) {
        const MPI_Datatype inner = slices.back();
        PMPI_Type_create_hvector_c(axis.extent, 1, axis.stride, inner, &slices.emplace_back());
    }
    std::vector<MPI_Datatype> parts;
    std::vector<MPI_Count> displacements;
    MPI_Count displacement = 0;
    for (std::size_t index = axes.size(); index-- > 0;) {
        const MPI_Count whole = count / items_along(axes, index);
        count %= items_along(axes, index);
        if (whole == 0) continue;
        PMPI_Type_create_hvector_c(whole, 1, axes[index].stride, slices[index], &parts.emplace_back());
        displacements.push_back(displacement);
        displacement += whole * axes[index].stride;
    }
    MPI_Datatype result = MPI_DATATYPE_NULL;
    const std::vector<MPI_Count> ones(parts.size(), 1);
    PMPI_Type_create_struct_c(std::ssize(parts), ones.data(), displacements.data(), parts.data(), &result);
    PMPI_Type_commit(&result);
    parts.insert(parts.end(), slices.begin() + 1, slices.end());
    for (MPI_Datatype& part : parts) PMPI_Type_free(&part);
    return result;
}

}  // namespace

class Sections::Copy {
public:
    Copy(const Descriptor& section, Intent intent)
        : address_(static_cast<char*>(section.address)),
          element_size_(section.element_size()),
          axes_(axes_of(section)),
          bytes_(items_along(axes_, axes_.size()) * element_size_),
          intent_(intent) {}

    void* data() { return bytes_.data(); }
    // Also for an output, since a call may write only part of it.
    void take() { move(Direction::in); }
    void give_back() {
        if (intent_ != Intent::in) move(Direction::out);
    }

private:
    void move(Direction direction) {
        if (!tern_fortran_move_on_device(address_, element_size_, axes_, bytes_.data(), direction == Direction::in))
            move(direction, address_, bytes_.data(), axes_.size());
    }

    char* move(Direction direction, char* strided, char* packed, std::size_t axis_count) const {
        if (axis_count == 0) {
            const bool in = direction == Direction::in;
            std::memcpy(in ? packed : strided, in ? strided : packed, element_size_);
            return packed + element_size_;
        }
        const Axis axis = axes_[axis_count - 1];
        for (MPI_Count index = 0; index < axis.extent; ++index) {
            packed = move(direction, strided + index * axis.stride, packed, axis_count - 1);
        }
        return packed;
    }

    char* address_;
    std::size_t element_size_;
    std::vector<Axis> axes_;
    std::vector<char> bytes_;
    Intent intent_;
};

struct Sections::State {
    std::vector<Copy> copies;
    std::forward_list<int> datatypes;

    static void follow(void* opaque, RequestEvent event) {
        auto* state = static_cast<State*>(opaque);
        for (Copy& copy : state->copies) {
            if (event == RequestEvent::starting) copy.take();
            if (event == RequestEvent::completed) copy.give_back();
        }
        if (event == RequestEvent::destroyed) delete state;
    }
};

Sections::State& Sections::state() { return *(state_ ? state_ : state_ = new State); }

// An array of assumed size has no extent in its last dimension, and so passes for an empty one.
bool Sections::is_contiguous(const Descriptor& section) {
    return section.with_shape([](const auto& shape) {
        bool contiguous = true;
        auto expected = static_cast<std::ptrdiff_t>(shape.element_size);
        for (int index = 0; index < shape.rank; ++index) {
            const std::ptrdiff_t extent = shape.extent(index);
            if (extent <= 0) return true;
            contiguous &= extent == 1 || shape.stride(index) == expected;
            expected *= extent;
        }
        return contiguous;
    });
}

void* Sections::open(const Descriptor& section, Intent intent) {
    if (is_contiguous(section) || refusal_) return section.address;
    if (copies_ == Copies::impossible) {
        refusal_ = "this call needs a contiguous array, or a datatype whose extent divides the array's element";
        return nullptr;
    }
    Copy& copy = state().copies.emplace_back(section, intent);
    copy.take();
    return copy.data();
}

bool Sections::describe(const Descriptor& section, MPI_Count count, int*& datatype) {
    const auto item = to_c<MPI_Datatype>(*datatype);
    MPI_Aint lower_bound = 0;
    MPI_Aint extent = 0;
    MPI_Aint data_size = 0;
    if (PMPI_Type_get_extent(item, &lower_bound, &extent) != MPI_SUCCESS) return false;
    PMPI_Type_get_true_extent(item, &lower_bound, &data_size);
    const auto element_size = static_cast<MPI_Aint>(section.element_size());
    std::vector<Axis> axes = axes_of(section);
    if (extent > 0 && lower_bound + data_size > items_along(axes, axes.size()) * element_size - (count - 1) * extent) {
        refusal_ = "the count and datatype reach beyond the array section";
    }
    if (refusal_ || extent <= 0 || element_size % extent != 0 || lower_bound < 0 || lower_bound + data_size > extent) {
        return false;
    }
    axes.insert(axes.begin(), {element_size / extent, extent});
    datatype = &state().datatypes.emplace_front(to_fortran(leading_items(count, item, axes)));
    return true;
}

bool Sections::refuse(const char* call) {
    code = tern_fortran_reject_buffer(call, refusal_);
    return false;
}

int Sections::close_strided(const int* request) {
    std::unique_ptr<State> state(state_);
    for (const int datatype : state->datatypes) {
        auto handle = to_c<MPI_Datatype>(datatype);
        PMPI_Type_free(&handle);
    }
    if (!request) {
        State::follow(state.get(), RequestEvent::completed);
    } else if (code == MPI_SUCCESS && !state->copies.empty()) {
        tern_fortran_follow_request(to_c<MPI_Request>(*request), State::follow, state.release());
    }
    return code;
}

}  // namespace tern::fortran
