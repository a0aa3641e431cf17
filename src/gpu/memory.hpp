// Buffers in a GPU's memory, for the layers above: which ones are, and how their data is moved.
//
// Device, pooled, virtual and managed memory count as "on a device"; pinned memory is the host's. Any thread may call
// all of this, under any shard or none. Copies are complete on return, wait only for Tern's own streams, and never
// write the gaps of a datatype. A driver's failure is thrown as an Error.
#pragma once

#include <memory>

#include "datatype/buffer.hpp"
#include "gpu/driver.hpp"
#include "gpu/presence.hpp"

namespace tern::gpu {

// Data on a device: a buffer's, whose type must outlive this, or another process's.
struct Region {
    explicit operator bool() const { return context != nullptr; }

    driver::Context context = nullptr;
    std::byte* address = nullptr;
    const Loop* layout = nullptr;  // as Datatype::tiling()
    Count bytes = 0;
};

// False for the host's memory, and for a buffer with no data.
Region locate(const Buffer& buffer);
bool is_device_address(const void* address);

// Without a driver these cost a load and a branch.
[[gnu::always_inline]] inline bool on_device(const Buffer& buffer) {
    return may_have_driver() && locate(Buffer(buffer));
}
[[gnu::always_inline]] inline bool on_device(const void* address) {
    return may_have_driver() && is_device_address(address);
}

// As tern::copy(), wherever the buffers are. On a device they must not overlap.
void copy(const Buffer& from, const Buffer& to);
void copy(const Buffer& from, Count from_offset, const Buffer& to, Count to_offset, Count bytes);
void copy(const Region& from, Count from_offset, const Region& to, Count to_offset, Count bytes);

// Stands in for a buffer where the host must read or write it: the same count and type, in memory of its own that
// spans the type's gaps too. For a buffer of the host's it is that buffer, and nothing is copied.
class HostCopy {
public:
    explicit HostCopy(const Buffer& original);

    const Buffer& buffer() const { return buffer_; }
    bool is_copy() const { return memory_ != nullptr; }

    // From the original, and back to it. The second form stores only the start of the packed stream.
    void fetch() const;
    void store() const { store(original_.bytes); }
    void store(Count bytes) const;

private:
    Region original_;
    Buffer buffer_;
    Ref<Datatype> type_;
    std::unique_ptr<std::byte[]> memory_;
};

// What Tern has allocated from the driver, in bytes.
struct Holdings {
    Count pinned = 0;
    Count device = 0;
};
Holdings holdings();

}  // namespace tern::gpu
