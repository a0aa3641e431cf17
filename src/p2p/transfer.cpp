#include "p2p/transfer.hpp"

namespace tern {
namespace {

struct PrivateCopy final : Operation {
    explicit PrivateCopy(Count size) : bytes(new std::byte[size]) {}
    void cancel(Request& send) override { cancel_send(send); }

    std::unique_ptr<std::byte[]> bytes;
};

class Drain final : public Sink {
    void consume(Count /*offset*/, std::span<const std::byte> /*piece*/) override {}
};

constinit Drain drain;

}  // namespace

void throw_and_destroy(Request& request) {
    const Error error = *request.error;
    const Ref<ErrorTarget> target = request.target;
    request.destroy();
    if (target) target->raise(error);
    throw Error(error);
}

void copy_send_buffer(Request& send) {
    auto owned = std::make_unique<PrivateCopy>(send.length);
    const Buffer packed = Buffer::of_bytes(owned->bytes.get(), send.length);
    copy(send.buffer(), packed);
    send.set_buffer(packed);
    send.set_operation(std::move(owned));
}

void abandon(Request& transfer) {
    transfer.observer = nullptr;
    // Neither the network nor a borrower can give a buffer back early. Both ends have agreed on the transfer, so it
    // will end.
    const bool accepting_bulk = transfer.phase == Phase::accepting && transfer.ticket != transport::BulkTicket::none;
    if (accepting_bulk || transfer.phase == Phase::in_bulk) {
        wait_for(transfer);
        return transfer.detach();
    }
    switch (transfer.phase) {
        case Phase::queued:
        case Phase::offered:
        case Phase::streaming: copy_send_buffer(transfer); break;
        case Phase::posted: cancel_receive(transfer); break;
        default: transfer.set_sink(&drain);
    }
    transfer.detach();
}

}  // namespace tern
