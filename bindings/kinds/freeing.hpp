// MPI_Win_free and MPI_File_close, which let go of their objects even as they report a death.
#pragma once

#include "base/error_target.hpp"
#include "kinds/handle.hpp"

namespace tern::binding {

template <class T, class Free>
void free_despite_failure(T& object, Handle<T>* handle, Free free) {
    try {
        free();
    } catch (const Error& error) {
        if (!is_failure(error.error_class())) throw;
        const Ref<T> kept(object);
        close_handle(object, handle);
        object.raise(error);
    }
}

}  // namespace tern::binding
