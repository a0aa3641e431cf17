// All that Tern asks of a GPU's driver. cuda.cpp gives it for NVIDIA's, and nothing else knows a vendor's names.
//
// Any thread may call these, once adopt() has succeeded. They throw an Error that names the driver's call and its
// reason, and leave errno alone. Those below UsingContext need one in scope.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "base/types.hpp"

namespace tern::gpu::driver {

using Context = struct OpaqueContext*;
using Stream = struct OpaqueStream*;

bool is_driver_file(std::string_view path);
// Takes the functions of a library that the program has loaded.
void adopt(void* library);

// Null for memory that is the host's, pinned or not. Otherwise one of the program's contexts that reaches it.
Context context_of(const void* address);

// One allocation of a device's memory. No other in this process has had its id, though one may have had its address.
struct Allocation {
    std::uint64_t id;
    std::byte* base;
};
// Nothing, unless other processes can map it.
std::optional<Allocation> shareable_allocation_at(const void* address, Count bytes);

// Makes a context this thread's current one for a scope.
class UsingContext {
public:
    explicit UsingContext(Context context);
    ~UsingContext();
    UsingContext(const UsingContext&) = delete;
    UsingContext& operator=(const UsingContext&) = delete;

private:
    bool has_pushed_;
};

// Tells apart the contexts that have had one handle, as before and after a device is reset.
std::uint64_t id_of(Context context);

// These last as long as their context. The stream never waits for the program's own.
Stream create_stream();
std::byte* allocate_pinned(Count bytes);
std::byte* allocate_on_device(Count bytes);

// One side of a copy of planes of rows. A plane's pitch is a multiple of a row's.
struct Pitched {
    std::byte* address;
    Aint row_pitch;
    Aint plane_pitch;
};
struct Volume {
    Count width;
    Count rows;
    Count planes;
};

struct CopyList {
    std::span<std::byte*> to;
    std::span<std::byte*> from;
    std::span<std::size_t> sizes;
};
// Otherwise a list costs a call for each entry.
bool copies_lists_at_once();

// These only start a copy. The second returns false if the driver does not take those pitches.
void start_copy(const CopyList& list, Stream stream);
bool try_start_copy(const Pitched& to, const Pitched& from, const Volume& volume, Stream stream);
void wait_for(Stream stream);

// Between the processes of a machine. These give nothing where that is not possible, and never throw.
using SharedHandle = std::array<std::byte, 64>;
std::optional<SharedHandle> share(const Allocation& allocation);
std::byte* map(const SharedHandle& handle);
void unmap(std::byte* base);

}  // namespace tern::gpu::driver
