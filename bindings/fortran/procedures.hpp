// The procedures that only Fortran has. The generated source includes this once, and gives each its linker names.
#pragma once

#include "fortran/sections.hpp"

namespace tern::fortran {

template <class Value>
void copy_value(const Value* in, Value* out, int* flag, int* ierror) {
    *out = *in;
    *flag = 1;
    *ierror = MPI_SUCCESS;
}

extern "C" {

void copy_address(int*, int*, void*, const MPI_Aint* in, MPI_Aint* out, int* flag, int* ierror) {
    copy_value(in, out, flag, ierror);
}

void copy_integer(int*, int*, void*, const int* in, int* out, int* flag, int* ierror) {
    copy_value(in, out, flag, ierror);
}

void copy_nothing(int*, int*, void*, void*, void*, int* flag, int* ierror) {
    *flag = 0;
    *ierror = MPI_SUCCESS;
}

void delete_nothing(int*, int*, void*, void*, int* ierror) { *ierror = MPI_SUCCESS; }

// Only its address matters.
void convert_nothing() {}
[[gnu::visibility("default")]] decltype(convert_nothing) mpi_conversion_fn_null_, mpi_conversion_fn_null_c_;

// MPI_F_sync_reg: that the compiler cannot see this is all that it takes.
void do_nothing(void*) {}

int same_handle(const int* first, const int* second) { return *first == *second; }
int other_handle(const int* first, const int* second) { return *first != *second; }

void size_of_element(const Descriptor* variable, int* size, int* ierror) {
    *size = static_cast<int>(variable->element_size());
    set_error(ierror, MPI_SUCCESS);
}

#define DEFINE_SIZEOF(bytes)                              \
    void size_is_##bytes(void*, int* size, int* ierror) { \
        *size = bytes;                                    \
        set_error(ierror, MPI_SUCCESS);                   \
    }
DEFINE_SIZEOF(1)
DEFINE_SIZEOF(2)
DEFINE_SIZEOF(4)
DEFINE_SIZEOF(8)
DEFINE_SIZEOF(16)

// The procedure for which a variable of the mpif.h for BLOCK DATA stands; any other address stays as it is.
void* procedure_at(void* address);

// Under another name mangling a program has common blocks of its own. For an address in one of those this gives the
// same place in the usual block; any other stays as it is.
void* usual_address(void* address);
}

template <class Pointee>
Pointee* respelled(Pointee* argument) {
    return reinterpret_cast<Pointee*>(usual_address(reinterpret_cast<void*>(argument)));
}

// A program that is not position-independent has addresses of its own for the exported names.
template <class Function>
Function* callback(Function* function) {
    void* address = procedure_at(reinterpret_cast<void*>(function));
    for (auto* none : {convert_nothing, mpi_conversion_fn_null_, mpi_conversion_fn_null_c_}) {
        if (address == reinterpret_cast<void*>(none)) return nullptr;
    }
    return reinterpret_cast<Function*>(address);
}

}  // namespace tern::fortran
