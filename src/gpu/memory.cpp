#include "gpu/memory.hpp"

#include "gpu/pipeline.hpp"
#include "gpu/strided.hpp"

namespace tern::gpu {
namespace {

driver::Context context_at(const void* address) {
    return is_worth_asking_about(address) ? driver::context_of(address) : nullptr;
}

void read_into(const Region& from, Count from_offset, const Buffer& to, Count to_offset, Count bytes) {
    Reader(from, from_offset + bytes).read(from_offset, bytes, [&](Count done, std::span<const std::byte> piece) {
        to.unpack(to_offset + done, piece);
    });
}

void write_from(const Buffer& from, Count from_offset, const Region& to, Count to_offset, Count bytes) {
    Writer(to, to_offset + bytes).write(to_offset, bytes, [&](Count done, std::span<std::byte> piece) {
        from.pack(from_offset + done, piece);
    });
}

}  // namespace

// A type with absolute addresses may name memory of both kinds. The driver copies either, so one end on a device
// makes it all the driver's.
Region locate(const Buffer& buffer) {
    if (buffer.bytes() == 0) return {};
    driver::Context context = nullptr;
    if (buffer.contiguous()) {
        context = context_at(buffer.data());
    } else {
        const Run footprint = buffer.type->footprint(buffer.count);
        context = context_at(displace(buffer.address, footprint.offset));
        if (!context) context = context_at(displace(buffer.address, footprint.end() - 1));
    }
    return {context, buffer.address, &buffer.type->tiling(), buffer.bytes()};
}

bool is_device_address(const void* address) { return context_at(address) != nullptr; }

void copy(const Buffer& from, const Buffer& to) { gpu::copy(from, 0, to, 0, std::min(from.bytes(), to.bytes())); }

void copy(const Buffer& from, Count from_offset, const Buffer& to, Count to_offset, Count bytes) {
    if (!may_have_driver() || bytes == 0) return tern::copy(from, from_offset, to, to_offset, bytes);
    const Region source = locate(from), target = locate(to);
    if (source && target) return copy(source, from_offset, target, to_offset, bytes);
    if (source) return read_into(source, from_offset, to, to_offset, bytes);
    if (target) return write_from(from, from_offset, target, to_offset, bytes);
    tern::copy(from, from_offset, to, to_offset, bytes);
}

// Two layouts with gaps meet in packed form, in scratch memory on the device.
void copy(const Region& from, Count from_offset, const Region& to, Count to_offset, Count bytes) {
    const driver::UsingContext current(to.context);
    Workspace& workspace = Workspace::of(to.context);
    std::unique_lock scratch_lock(workspace.scratch_mutex, std::defer_lock);
    Stager stager(workspace);
    if (std::byte* target = contiguous_data(to, to_offset, bytes)) {
        start_packing(from, from_offset, bytes, target, stager.start());
    } else if (std::byte* source = contiguous_data(from, from_offset, bytes)) {
        start_unpacking(to, to_offset, bytes, source, stager.start());
    } else {
        scratch_lock.lock();
        std::byte* scratch = workspace.scratch();
        for (Count done = 0; done < bytes; done += Workspace::scratch_bytes) {
            const Count size = std::min(bytes - done, Workspace::scratch_bytes);
            start_packing(from, from_offset + done, size, scratch, stager.start());
            start_unpacking(to, to_offset + done, size, scratch, stager.start());
        }
    }
    stager.wait();
}

HostCopy::HostCopy(const Buffer& original)
    : original_(may_have_driver() ? locate(original) : Region{}), buffer_(original) {
    if (!original_) return;
    constexpr Aint alignment = alignof(std::max_align_t);
    const Run footprint = original.type->footprint(original.count);
    // Each element is as well aligned here as it is there.
    const Aint start =
        footprint.offset - (reinterpret_cast<Aint>(displace(original.address, footprint.offset)) & (alignment - 1));
    type_ = original.type;
    memory_ = std::make_unique_for_overwrite<std::byte[]>(footprint.end() - start);
    buffer_.address = displace(memory_.get(), -start);
}

void HostCopy::fetch() const {
    if (is_copy()) read_into(original_, 0, buffer_, 0, original_.bytes);
}

void HostCopy::store(Count bytes) const {
    if (is_copy()) write_from(buffer_, 0, original_, 0, std::min(bytes, original_.bytes));
}

Holdings holdings() { return Workspace::total_holdings(); }

}  // namespace tern::gpu
