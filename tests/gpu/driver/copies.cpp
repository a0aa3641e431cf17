// Copies of one to three dimensions. They are checked when they are asked for, and again when they are made.
#include <cstring>
#include <optional>

#include "driver.hpp"

namespace fake {
namespace {

enum class MemoryType : unsigned { host = 1, device = 2, unified = 4 };

struct Shape {
    std::size_t width, height = 1, depth = 1;

    std::size_t bytes() const { return width * height * depth; }
};

struct Side {
    Address address;
    MemoryType type = MemoryType::unified;
    std::size_t pitch = 0, rows = 0;

    Address row(std::size_t y, std::size_t z) const { return address + (z * rows + y) * pitch; }
    Address end(const Shape& shape) const { return row(shape.height - 1, shape.depth - 1) + shape.width; }
};

// The layouts of CUDA_MEMCPY2D and CUDA_MEMCPY3D.
struct Copy2D {
    struct {
        std::size_t x, y;
        MemoryType type;
        Address host, device, array;
        std::size_t pitch;
    } from, to;
    std::size_t width, height;
};

struct Copy3D {
    struct End {
        std::size_t x, y, z, level;
        MemoryType type;
        Address host, device, array, reserved;
        std::size_t pitch, rows;
    } from, to;
    Shape shape;
};

Side side_of(const Copy3D::End& end, const Shape& shape) {
    require(end.type == MemoryType::host || end.type == MemoryType::device || end.type == MemoryType::unified);
    require(end.level == 0 && end.reserved == 0 && end.pitch <= max_pitch);
    require(end.pitch >= end.x + shape.width || (end.pitch == 0 && shape.height * shape.depth <= 1));
    require(end.rows >= end.y + shape.height || (end.rows == 0 && shape.depth <= 1));
    Side side{end.type == MemoryType::host ? end.host : end.device, end.type, end.pitch, end.rows};
    side.address = side.row(end.y, end.z) + end.x;
    return side;
}

// The allocation in which a side starts, or none if it is pageable. Only mapped memory may span several.
std::optional<Allocation> checked(const Side& side, const Shape& shape, int device) {
    const Allocation* first = allocation_at(side.address);
    if (!first) {
        require(side.address && side.type != MemoryType::device && !is_device_address(side.address));
        return {};
    }
    require(side.type != MemoryType::host || !first->on_device());
    for (const Allocation* part = first;; part = allocation_at(part->base + part->size)) {
        require(part && (part == first || (part->kind == Kind::mapped && first->kind == Kind::mapped)));
        require(part->devices_with_access >> device & 1);
        if (side.end(shape) <= part->base + part->size) return *first;
    }
}

void check_still_there(const std::optional<Allocation>& used) {
    if (!used) return;
    const Allocation* now = allocation_at(used->base);
    if (!now || now->id != used->id) undefined("memory was freed or closed under a pending copy");
    if (now->kind == Kind::imported) check_exporter_holds(*now);
}

void move_bytes(const Side& to, const Side& from, const Shape& shape) {
    for (std::size_t z = 0; z < shape.depth; z++)
        for (std::size_t y = 0; y < shape.height; y++) {
            const Address target = to.row(y, z), source = from.row(y, z);
            if (target < source + shape.width && source < target + shape.width) undefined("a copy overlaps itself");
            std::memcpy(bytes_behind(target), bytes_behind(source), shape.width);
        }
}

enum class Form { synchronous, asynchronous };

void copy(const Side& to, Side from, const Shape& shape, Form form, void* stream_handle = nullptr) {
    Stream& stream = stream_of(stream_handle);
    if (shape.bytes() == 0) return;
    const auto target = checked(to, shape, stream.context->device);
    const auto source = checked(from, shape, stream.context->device);
    const bool to_device = target && target->kind <= Kind::managed;
    const bool from_device = source && source->kind <= Kind::managed;

    tally("copies").count++;
    tally("device_copies").count += to_device && from_device;
    tally("pageable_copies").count += form == Form::asynchronous && (!target || !source);
    if (to_device || from_device)
        tally(!to_device    ? "bytes_to_host"
              : from_device ? "bytes_within_devices"
                            : "bytes_to_device")
            .count += shape.bytes();

    // A synchronous copy returns early if it is within devices, or once it has staged a pageable source. An
    // asynchronous one with pageable memory may block, but need not, so here it does not.
    bool waits = !to_device && !from_device;
    std::shared_ptr<std::vector<std::byte>> staged;
    if (form == Form::synchronous) {
        waits = !to_device || !target->on_device() || target->synchronous ||
                (source && (!source->on_device() || source->synchronous));
        if (!waits && !source) {
            finish(stream.end());
            staged = std::make_shared<std::vector<std::byte>>(shape.bytes());
            const Side packed{reinterpret_cast<Address>(staged->data()), MemoryType::host, shape.width, shape.height};
            move_bytes(packed, from, shape);
            from = packed;
        }
    }
    stream.enqueue([to, from, shape, target, source, staged] {
        check_still_there(target), check_still_there(source);
        move_bytes(to, from, shape);
    });
    if (waits) finish(stream.end());
}

void copy(const Copy3D& plan, Form form, void* stream = nullptr) {
    copy(side_of(plan.to, plan.shape), side_of(plan.from, plan.shape), plan.shape, form, stream);
}

void copy(const Copy2D& plan, Form form, void* stream = nullptr) {
    const auto widened = [](const auto& end) {
        return Copy3D::End{end.x, end.y, 0, 0, end.type, end.host, end.device, end.array, 0, end.pitch, 0};
    };
    copy({widened(plan.from), widened(plan.to), {plan.width, plan.height}}, form, stream);
}

}  // namespace

#define LINEAR_COPIES(synchronous_name, asynchronous_name, to_type, from_type)                                   \
    EXPORTED Result synchronous_name(Address to, Address from, std::size_t bytes) {                              \
        return call(__func__, Needs::context, [&] {                                                              \
            copy({to, MemoryType::to_type}, {from, MemoryType::from_type}, {bytes}, Form::synchronous);          \
        });                                                                                                      \
    }                                                                                                            \
    EXPORTED Result asynchronous_name(Address to, Address from, std::size_t bytes, void* stream) {               \
        return call(__func__, Needs::context, [&] {                                                              \
            copy({to, MemoryType::to_type}, {from, MemoryType::from_type}, {bytes}, Form::asynchronous, stream); \
        });                                                                                                      \
    }

LINEAR_COPIES(cuMemcpy, cuMemcpyAsync, unified, unified)
LINEAR_COPIES(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, device, host)
LINEAR_COPIES(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, host, device)
LINEAR_COPIES(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, device, device)

// The form of CUDA 12.8. Its copies have no order among themselves, so they are made from the last to the first.
EXPORTED Result cuMemcpyBatchAsync(const Address* to, const Address* from, const std::size_t* sizes, std::size_t count,
                                   const unsigned* source_order, const std::size_t* first_with_order,
                                   std::size_t orders, std::size_t* failed, void* stream) {
    return call(__func__, Needs::context, [&] {
        constexpr unsigned stream_order = 1;
        require(count > 0 && orders == 1 && *first_with_order == 0 && *source_order == stream_order);
        require(failed && reinterpret_cast<Address>(stream) > 1);
        for (*failed = count; (*failed)-- > 0;)
            copy({to[*failed]}, {from[*failed]}, {sizes[*failed]}, Form::asynchronous, stream);
    });
}

EXPORTED Result cuMemcpy2D_v2(const Copy2D* plan) {
    return call(__func__, Needs::context, [&] { copy(*plan, Form::synchronous); });
}

EXPORTED Result cuMemcpy2DAsync_v2(const Copy2D* plan, void* stream) {
    return call(__func__, Needs::context, [&] { copy(*plan, Form::asynchronous, stream); });
}

EXPORTED Result cuMemcpy3D_v2(const Copy3D* plan) {
    return call(__func__, Needs::context, [&] { copy(*plan, Form::synchronous); });
}

EXPORTED Result cuMemcpy3DAsync_v2(const Copy3D* plan, void* stream) {
    return call(__func__, Needs::context, [&] { copy(*plan, Form::asynchronous, stream); });
}

}  // namespace fake
