// An address, a count and a datatype as one Buffer.
#pragma once

#include "datatype/buffer.hpp"
#include "kinds/values.hpp"

namespace tern::binding {

inline std::byte* plain_address(const void* address, const char* name) {
    if (address == MPI_IN_PLACE) [[unlikely]]
        fail(ErrorClass::buffer, "{} cannot be MPI_IN_PLACE here", name);
    return address_of(address);
}

// MPICH takes the null datatype for an empty buffer, and programs written for it rely on that.
[[gnu::cold, gnu::noinline]] inline MPI_Datatype in_place_of_null_type(Count count) {
    return count == 0 ? MPI_BYTE : MPI_DATATYPE_NULL;
}

inline Buffer checked_buffer(const void* address, Count count, MPI_Datatype type, const char* name) {
    if (type == MPI_DATATYPE_NULL) type = in_place_of_null_type(count);
    return Buffer::checked(plain_address(address, name), count, object<Datatype>(type, "the datatype"));
}

inline std::optional<Buffer> checked_buffer_or_in_place(const void* address, Count count, MPI_Datatype type,
                                                        const char* name) {
    if (address == MPI_IN_PLACE) return {};
    return checked_buffer(address, count, type, name);
}

inline std::optional<std::byte*> plain_address_or_in_place(const void* address) {
    if (address == MPI_IN_PLACE) return {};
    return address_of(address);
}

}  // namespace tern::binding
