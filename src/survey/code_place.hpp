// A place in a program's code, in a form that another process can turn into a function and a source line.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace tern::survey {

struct CodePlace {
    std::string module;  // the path of an executable or library; empty if the place is unknown
    std::uint64_t offset = 0;
    std::string name;  // in place of those, where it needs no looking up, as for a line of Python

    // Of the call that returns to this address in this process.
    static CodePlace of_call(const void* return_address);

    // Whether it lies in an MPI library: ours, our Fortran binding, or a profiler's.
    bool is_inside_mpi() const;
    bool is_in_c_library() const;

    bool operator<(const CodePlace& other) const {
        return std::tie(module, offset, name) < std::tie(other.module, other.offset, other.name);
    }
    void serialise(auto& archive) { archive(module, offset, name); }
};

// From the innermost frame outwards.
using Stack = std::vector<CodePlace>;
inline constexpr std::size_t deepest_stack = 128;

inline std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// The return address of the innermost call from the program into MPI on this thread's stack, or null.
const void* find_programs_call();
// The same, and then those of its callers.
std::vector<const void*> find_programs_calls(std::size_t most);

// Fills in "function (file:line)" for each place, or as much of it as the module reveals.
using PlaceNames = std::map<CodePlace, std::string>;
void name_places(PlaceNames& places);
std::string name_of(const CodePlace& place);

// The same, followed by the calls that the function was inlined at.
using FrameNames = std::map<CodePlace, std::vector<std::string>>;
void name_frames(FrameNames& places);

// "module+offset"
std::string describe_offset(const CodePlace& place);

}  // namespace tern::survey
