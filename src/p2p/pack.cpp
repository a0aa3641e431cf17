#include "p2p/pack.hpp"

#include <strings.h>

#include "base/breach.hpp"
#include "datatype/external32.hpp"
#include "gpu/memory.hpp"

namespace tern {
namespace {

std::span<std::byte> packed_range(const void* packed, Count packed_size, Count position, Count bytes) {
    if (packed_size < 0) fail(ErrorClass::count, "the size {} of the packed buffer is negative", packed_size);
    if (position < 0) fail(ErrorClass::arg, "the position {} is negative", position);
    if (bytes == 0) return {};
    if (bytes > packed_size - position) {
        fail(ErrorClass::truncate, "{} bytes at position {} pass the end of the packed buffer, which has {}", bytes,
             position, packed_size);
    }
    if (!packed) fail(ErrorClass::buffer, "the packed buffer is null, but should have {} bytes", packed_size);
    return std::span(displace(packed, position), bytes);
}

Buffer as_buffer(std::span<std::byte> range) { return Buffer::of_bytes(range.data(), std::ssize(range)); }

Count size_of_items(Count count, Count item_size) {
    if (count < 0) fail(ErrorClass::count, "the count {} is negative", count);
    return checked_product(count, item_size);
}

}  // namespace

Count pack(const Buffer& from, void* packed, Count packed_size, Count position) {
    const auto range = packed_range(packed, packed_size, position, from.bytes());
    gpu::may_have_driver() ? gpu::copy(from, as_buffer(range)) : from.pack(0, range);
    return position + from.bytes();
}

Count unpack(const void* packed, Count packed_size, Count position, const Buffer& to) {
    if (packed_size == 0 && position == 0 && to.bytes() > 0) {
        tolerate_breach(ErrorClass::truncate, "the packed buffer is empty, but {} bytes are asked for", to.bytes());
        return position;
    }
    const auto range = packed_range(packed, packed_size, position, to.bytes());
    gpu::may_have_driver() ? gpu::copy(as_buffer(range), to) : to.unpack(0, range);
    return position + to.bytes();
}

Count pack_external(std::string_view representation, const Buffer& from, void* packed, Count packed_size,
                    Count position) {
    const Count bytes = pack_external_size(representation, from.count, *from.type);
    const auto range = packed_range(packed, packed_size, position, bytes);
    if (range.empty()) return position;
    const gpu::HostCopy native(from), external(as_buffer(range));
    native.fetch();
    const Count done = External32Converter(native.buffer()).encode({external.buffer().address, range.size()});
    external.store(done);
    return position + done;
}

Count unpack_external(std::string_view representation, const void* packed, Count packed_size, Count position,
                      const Buffer& to) {
    const Count bytes = pack_external_size(representation, to.count, *to.type);
    const auto range = packed_range(packed, packed_size, position, bytes);
    if (range.empty()) return position;
    const gpu::HostCopy native(to), external(as_buffer(range));
    external.fetch();
    const Count done = External32Converter(native.buffer()).decode({external.buffer().address, range.size()});
    native.store();
    return position + done;
}

Count pack_size(Count count, const Datatype& type) { return size_of_items(count, type.size()); }

Count pack_external_size(std::string_view representation, Count count, const Datatype& type) {
    if (strcasecmp(std::string(representation).c_str(), "external32") != 0) {
        fail(ErrorClass::unsupported_datarep, "the data representation is \"{}\", but must be \"external32\"",
             representation);
    }
    if (representation != "external32")
        tolerate_breach(ErrorClass::unsupported_datarep, "\"{}\" must be in lower case", representation);
    return size_of_items(count, type.typemap().external_size);
}

}  // namespace tern
