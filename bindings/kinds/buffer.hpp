// An address, a count and a datatype as one Buffer.
#pragma once

#include "datatype/buffer.hpp"
#include "kinds/values.hpp"

namespace tern::binding {

[[noreturn, gnu::cold, gnu::noinline]] inline void reject_in_place(const char* name) {
    fail(ErrorClass::buffer, "{} cannot be MPI_IN_PLACE here", name);
}

inline std::byte* plain_address(const void* address, const char* name) {
    if (address == MPI_IN_PLACE) [[unlikely]]
        reject_in_place(name);
    return address_of(address);
}

// MPICH takes the null datatype for an empty buffer, and programs written for it rely on that.
[[gnu::cold, gnu::noinline]] inline MPI_Datatype in_place_of_null_type(Count count) {
    return count == 0 ? MPI_BYTE : MPI_DATATYPE_NULL;
}

// Of the parameters that make up a buffer. Only errors read them.
struct BufferNames {
    const char* address;
    const char* count;
    const char* type;
};

// For an error from the core's check, which knows no names.
[[noreturn, gnu::cold, gnu::noinline]] inline void reject_by_name(const Error& error, const char* address,
                                                                  const char* count, const char* type) {
    const ErrorClass kind = error.error_class();
    fail(kind, "{}: {}", kind == ErrorClass::count ? count : kind == ErrorClass::type ? type : address, error.what());
}

template <class Check>
inline auto checked_by_name(BufferNames names, Check check) try {
    return check();
} catch (const Error& error) {
    reject_by_name(error, names.address, names.count, names.type);
}

inline Buffer checked_buffer(const void* address, Count count, MPI_Datatype type, BufferNames names) {
    if (type == MPI_DATATYPE_NULL) type = in_place_of_null_type(count);
    if (address == MPI_IN_PLACE && count != 0) [[unlikely]]
        reject_in_place(names.address);
    Datatype& datatype = object<Datatype>(type, names.type);
    return checked_by_name(names, [&] { return Buffer::checked(address, count, datatype); });
}

inline std::optional<Buffer> checked_buffer_or_in_place(const void* address, Count count, MPI_Datatype type,
                                                        BufferNames names) {
    if (address == MPI_IN_PLACE) return {};
    return checked_buffer(address, count, type, names);
}

inline std::optional<std::byte*> plain_address_or_in_place(const void* address) {
    if (address == MPI_IN_PLACE) return {};
    return address_of(address);
}

}  // namespace tern::binding
