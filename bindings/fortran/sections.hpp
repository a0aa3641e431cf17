// The array sections of mpi_f08, which mean what a contiguous copy of them would.
//
// A contiguous one is passed by address. A strided one becomes a derived datatype where its own count and datatype
// allow that. Any other is copied, and copied back when the call or its request completes.
#pragma once

#include "fortran/arguments.hpp"
#include "fortran/descriptor.hpp"

namespace tern::fortran {

enum class Copies { possible, impossible };

// The sections of one call.
class Sections {
public:
    explicit Sections(Copies copies) : copies_(copies) {}

    void* open(const Descriptor& section, Intent intent);

    // May point `count` and `datatype` at values of its own.
    template <class Count>
    [[gnu::noinline]] void* open(const Descriptor& section, Intent intent, Count*& count, int*& datatype) {
        static Count one = 1;
        if (is_contiguous(section) || *count <= 0) return section.address;
        if (!describe(section, *count, datatype)) return open(section, intent);
        count = &one;
        return section.address;
    }

    // If not, `code` is set and the error handler has run.
    bool accepted(const char* call) { return !refusal_ || refuse(call); }

    // Returns `code`.
    int close(const int* request = nullptr) { return state_ ? close_strided(request) : code; }

    int code = MPI_SUCCESS;

private:
    class Copy;
    struct State;

    static bool is_contiguous(const Descriptor& section);
    bool describe(const Descriptor& section, MPI_Count count, int*& datatype);
    bool refuse(const char* call);
    int close_strided(const int* request);
    State& state();

    State* state_ = nullptr;  // owned; only a strided section needs it
    const char* refusal_ = nullptr;
    Copies copies_;
};

}  // namespace tern::fortran
