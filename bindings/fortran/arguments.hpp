// Fortran's arguments as the C binding takes them. The classes are temporaries in the call's expression:
// each converts to the C argument, and stores the result in the Fortran variable when the expression ends.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <vector>

#include "sentinels.hpp"

namespace tern::fortran {

enum class Intent { in, out, inout };

// mpi_f08 passes null for an absent ierror.
inline void set_error(int* ierror, int code) {
    if (ierror) *ierror = code;
}

inline void* choice(void* address) {
    if (is_bottom(address)) return MPI_BOTTOM;
    if (is_in_place(address)) return MPI_IN_PLACE;
    return is_buffer_automatic(address) ? MPI_BUFFER_AUTOMATIC : address;
}

inline MPI_Status* status_in_c(void* status) {
    return is_status_ignore(status) || is_statuses_ignore(status) ? MPI_STATUS_IGNORE
                                                                  : static_cast<MPI_Status*>(status);
}

inline int* weights_in_c(int* weights) {
    return is_unweighted(weights) ? MPI_UNWEIGHTED : is_weights_empty(weights) ? MPI_WEIGHTS_EMPTY : weights;
}

// A handle has the same bits in both languages, except in Open MPI's ABI.
template <class Handle>
Handle to_c(int handle) {
    return (Handle)std::uintptr_t{static_cast<unsigned>(handle)};  // an int, or a pointer
}
template <class Handle>
int to_fortran(Handle handle) {
    return static_cast<int>((std::uintptr_t)handle);
}

#ifdef TERN_ABI_openmpi
#define CONVERT_BY_CALL(Handle, prefix)      \
    template <>                              \
    inline Handle to_c<Handle>(int handle) { \
        return prefix##_f2c(handle);         \
    }                                        \
    inline int to_fortran(Handle handle) { return prefix##_c2f(handle); }
CONVERT_BY_CALL(MPI_Comm, PMPI_Comm)
CONVERT_BY_CALL(MPI_Datatype, PMPI_Type)
CONVERT_BY_CALL(MPI_Errhandler, PMPI_Errhandler)
CONVERT_BY_CALL(MPI_File, PMPI_File)
CONVERT_BY_CALL(MPI_Group, PMPI_Group)
CONVERT_BY_CALL(MPI_Info, PMPI_Info)
CONVERT_BY_CALL(MPI_Message, PMPI_Message)
CONVERT_BY_CALL(MPI_Op, PMPI_Op)
CONVERT_BY_CALL(MPI_Request, PMPI_Request)
CONVERT_BY_CALL(MPI_Session, PMPI_Session)
CONVERT_BY_CALL(MPI_Win, PMPI_Win)
#endif

// Marks an output that the call has not set.
template <class Handle>
Handle unset_handle() {
    return reinterpret_cast<Handle>(UINTPTR_MAX);
}

template <class Handle>
class OneHandle {
public:
    OneHandle(int* variable, Intent intent)
        : variable_(intent == Intent::in ? nullptr : variable),
          handle_(intent == Intent::out ? unset_handle<Handle>() : to_c<Handle>(*variable)) {}
    ~OneHandle() {
        if (variable_ && handle_ != unset_handle<Handle>()) *variable_ = to_fortran(handle_);
    }
    operator Handle*() { return &handle_; }

private:
    int* variable_;
    Handle handle_;
};

template <class Handle>
class Handles {
public:
    [[gnu::noinline]] Handles(int* array, MPI_Count length, Intent intent)
        : array_(array), stored_(intent == Intent::in ? 0 : length), many_(length > few_limit ? length : 0) {
        Handle* handles = *this;
        for (MPI_Count index = 0; index < length; ++index) {
            handles[index] = intent == Intent::out ? unset_handle<Handle>() : to_c<Handle>(array[index]);
        }
    }
    [[gnu::noinline]] ~Handles() {
        const Handle* handles = *this;
        for (MPI_Count index = 0; index < stored_; ++index) {
            if (handles[index] != unset_handle<Handle>()) array_[index] = to_fortran(handles[index]);
        }
    }
    operator Handle*() { return many_.empty() ? few_ : many_.data(); }

private:
    static constexpr MPI_Count few_limit = 64;  // a halo exchange in three dimensions has 52 requests

    int* array_;
    MPI_Count stored_;
    std::vector<Handle> many_;
    Handle few_[few_limit];
};

// One index, or as many as the call sets `*count` to.
class Indices {
public:
    explicit Indices(int* index) : indices_(index) { *index = MPI_UNDEFINED; }
    Indices(int* indices, int* count) : indices_(indices), count_(count) { *count = MPI_UNDEFINED; }
    ~Indices() {
        const int count = count_ ? *count_ : *indices_ >= 0;
        for (int place = 0; place < count; ++place) ++indices_[place];
    }
    operator int*() const { return indices_; }

private:
    int* indices_;
    int* count_ = nullptr;
};

// An address-sized output that goes into a default integer, or nowhere.
class Narrowed {
public:
    explicit Narrowed(int* variable) : variable_(variable) {}
    ~Narrowed() {
        if (variable_ && value_ != unset) *variable_ = static_cast<int>(value_);
    }
    operator MPI_Aint*() { return &value_; }

private:
    static constexpr MPI_Aint unset = INTPTR_MIN;

    int* variable_;
    MPI_Aint value_ = unset;
};

inline std::vector<MPI_Aint> widened(const int* values, int count) {
    return {values, values + (count > 0 ? count : 0)};
}

// The lengths of arrays that no argument gives.
enum class Direction { in, out };
int neighbour_count(int comm, Direction direction);
int peer_count(int comm);
bool is_root(int root, int comm);

}  // namespace tern::fortran
