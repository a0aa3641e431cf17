// The ways in which a request keeps watch over its buffers.
#pragma once

#include "engine/request.hpp"
#include "tool/check/buffer_guard.hpp"

namespace tern::tool {

// The operation of a send or receive, for as long as its request lives.
class TransferGuard final : public Operation {
public:
    enum class Kind { receive, blocking_send, send };

    TransferGuard(const Request& request, Kind kind);
    ~TransferGuard() override { guard_.release(); }

    // Null if the request has none.
    static const TransferGuard* of(const Request& request) {
        return dynamic_cast<TransferGuard*>(request.operation.get());
    }

    const BufferGuard& guard() const { return guard_; }
    // Later transfers have greater ones.
    Count number() const { return number_; }

    void cancel(Request& request) override;
    // The program may know by other means when a transfer whose request it has freed is over.
    void dismiss(Request& request) override;

private:
    static constinit inline Count transfers_ = 0;

    Count number_ = transfers_++;
    Kind kind_;
    bool cancelled_ = false;
    BufferGuard guard_;
};

struct UsedBuffer {
    Buffer buffer;
    Use use;
};

// For a blocking call.
void check_overlaps(std::span<const UsedBuffer> buffers);

// For any other request: from now, or from each start of a persistent one, until the program learns that it is
// complete.
void guard_buffers(Request& request, std::vector<UsedBuffer> buffers);

// For a guard that something else may release first.
void release_with(Request& request, std::shared_ptr<BufferGuard> guard);

}  // namespace tern::tool
