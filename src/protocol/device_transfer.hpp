// Sends and receives whose buffer is on a GPU. The protocols treat them as any other, but read and store their bytes
// through these, and a long message offers its receiver the device memory itself.
//
// What runs while a packet is handled throws nothing: a driver's failure becomes the error of the request.
#pragma once

#include "engine/request.hpp"
#include "gpu/pipeline.hpp"

namespace tern {

class DeviceSend final : public Operation {
public:
    // A short message is fetched at once, so that a failure is thrown before anything has been sent.
    DeviceSend(const Buffer& buffer, const gpu::Region& region, const Peer& receiver);
    [[gnu::cold]] ~DeviceSend() override = default;
    static DeviceSend& of(const Request& send) { return static_cast<DeviceSend&>(*send.device); }

    // Make sure that the host has the send's next piece, or all that is left. The first tells whether it has.
    bool try_fetch_piece(Request& send);
    void fetch_rest(Request& send);
    // The packed stream, of which only what has been fetched may be read.
    Buffer fetched() const { return Buffer::of_bytes(displace(bytes_.get(), -held_.offset), held_.end()); }

    const std::optional<gpu::SharedRegion>& shared() const { return shared_; }
    // False once all has been fetched, or has failed to be, as the program may then have its buffer back.
    gpu::Region region() const { return !reader_ || held_.size == region_.bytes ? gpu::Region{} : region_; }

private:
    bool try_fetch(Request& send, Run wanted);
    void fetch(Run wanted);

    gpu::Region region_;
    std::optional<gpu::Reader> reader_;  // until it fails, when its pinned buffers must go back
    std::optional<gpu::SharedRegion> shared_;
    std::unique_ptr<std::byte[]> bytes_;
    Run held_;
};

// Gives a new receive what it needs if its buffer is on a device. If that throws, the request has been destroyed.
void prepare_for_device(Request& receive);

// Each moves a whole message into a receive that has been prepared so, unless it returns false.
bool try_copy_from_device(Request& receive, const Request& own_send);
bool try_copy_from_device(Request& receive, const gpu::SharedRegion& source);

}  // namespace tern
