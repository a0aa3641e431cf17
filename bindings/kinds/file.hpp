// Files: the null file's errors, views as results, and calls to a program's data representation.
#pragma once

#include "datatype/recipe.hpp"
#include "io/access.hpp"
#include "kinds/errors.hpp"
#include "kinds/values.hpp"

namespace tern::binding {

inline ErrorTarget& error_target_of(File* file) { return file ? *file : File::default_error_target(); }

inline auto view_values(const View& view) {
    return std::tuple(view.displacement(), reveal(view.etype()), reveal(view.filetype()), view.representation().name());
}

// Fortran takes the same arguments as C, but all by reference.
template <Language language, class Length>
Representation::UserFunctions::Convert wrap_conversion(int (*function)(void*, MPI_Datatype, Length, void*, MPI_Offset,
                                                                       void*),
                                                       void* state) {
    if (!function) return {};
    return [=](const Buffer& buffer, MPI_Offset first, Count count, void* file_data) mutable {
        auto type = handle_in<language>(*buffer.type);
        auto length = static_cast<Length>(count);  // a piece is far too small to overflow it
        const Unlocked unlocked;
        int code = MPI_SUCCESS;
        if constexpr (language == Language::c) {
            code = function(buffer.address, type, length, file_data, first, state);
        } else {
            using Subroutine = void(void*, int*, Length*, void*, MPI_Offset*, void**, int*);
            std::bit_cast<Subroutine*>(function)(buffer.address, &type, &length, file_data, &first, &state, &code);
        }
        if (code != MPI_SUCCESS) fail(ErrorClass::conversion, "the conversion function returned the error {}", code);
    };
}

template <Language language>
auto wrap_extent(MPI_Datarep_extent_function* function, void* state) {
    return [=](Datatype& basic) mutable -> Count {
        auto type = handle_in<language>(basic);
        MPI_Aint extent = 0;
        const Unlocked unlocked;
        int code = MPI_SUCCESS;
        if constexpr (language == Language::c) {
            code = function(type, &extent, state);
        } else {
            std::bit_cast<void (*)(int*, MPI_Aint*, void**, int*)>(function)(&type, &extent, &state, &code);
        }
        if (code != MPI_SUCCESS) fail(ErrorClass::conversion, "the extent function returned the error {}", code);
        return extent == MPI_UNDEFINED ? undefined : extent;
    };
}

template <Language language, class Conversion>
void register_representation(std::string_view name, Conversion* read, Conversion* write,
                             MPI_Datarep_extent_function* extent, void* state) {
    if (name.empty() || name.size() >= MPI_MAX_DATAREP_STRING) {
        fail(ErrorClass::arg, "datarep has {} characters, but must have 1 to {}", name.size(),
             MPI_MAX_DATAREP_STRING - 1);
    }
    Representation::add(name, {wrap_conversion<language>(read, state), wrap_conversion<language>(write, state),
                               wrap_extent<language>(extent, state)});
}

}  // namespace tern::binding
