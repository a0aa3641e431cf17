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

inline Buffer checked_buffer(const void* address, Count count, MPI_Datatype type, const char* name) {
    if (unlikely(type == MPI_DATATYPE_NULL) && unlikely(count == 0))  // MPICH allows it, and programs written for it do it
        type = MPI_BYTE;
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
