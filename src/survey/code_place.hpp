// A place in a program's code, in a form that another process can turn into a function and a source line.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>

namespace tern::survey {

struct CodePlace {
    std::string module;  // the path of an executable or library; empty if the place is unknown
    std::uint64_t offset = 0;

    // Of the call that returns to this address in this process.
    static CodePlace of_call(const void* return_address);

    // Whether it lies in an MPI library: ours, our Fortran binding, or a profiler's.
    bool is_inside_mpi() const;

    bool operator<(const CodePlace& other) const {
        return std::tie(module, offset) < std::tie(other.module, other.offset);
    }
    void serialise(auto& archive) { archive(module, offset); }
};

// The return address of the innermost call from the program into MPI on this thread's stack, or null.
const void* find_programs_call();

// Fills in "function (file:line)" for each place, or as much of it as the module and addr2line(1) reveal.
using PlaceNames = std::map<CodePlace, std::string>;
void name_places(PlaceNames& places);
std::string name_of(const CodePlace& place);

}  // namespace tern::survey
