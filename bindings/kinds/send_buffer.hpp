// Attaching and detaching the space for buffered sends.
#pragma once

#include "kinds/values.hpp"
#include "p2p/send_buffer.hpp"

namespace tern::binding {

inline SendBuffer& existing_or_new(Ref<SendBuffer>& buffer) {
    if (!buffer) buffer = make<SendBuffer>();
    return *buffer;
}

inline void attach_buffer(SendBuffer& buffer, void* address, Count size) {
    if (address == MPI_BUFFER_AUTOMATIC) return buffer.attach({.automatic = true});
    if (not_negative(size, "size", ErrorClass::arg) > 0 && !address) fail(ErrorClass::buffer, "the buffer is null");
    buffer.attach({address, size});
}

inline Count detach_buffer(SendBuffer& buffer, void*& address) {
    const SendBuffer::Attachment attachment = buffer.detach();
    address = attachment.automatic ? MPI_BUFFER_AUTOMATIC : attachment.address;
    return attachment.size;
}

}  // namespace tern::binding
