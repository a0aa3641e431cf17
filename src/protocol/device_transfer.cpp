// It is cold so as to lie apart from the code that every job runs.
#include "protocol/device_transfer.hpp"

#include <cstring>

#include "protocol/sending.hpp"

namespace tern {
namespace {

// Otherwise the request has the error.
template <class Work>
[[gnu::cold]] bool succeeds(Request& request, Work work) try {
    work();
    return true;
} catch (const Error& error) {
    request.set_error(error);
    return false;
} catch (const std::bad_alloc&) {
    request.set_error({ErrorClass::no_mem, "there is no host memory for a copy of GPU data"});
    return false;
}

// After a failure it drops the rest of the message, so that the sender finishes.
class DeviceReceive final : public Operation, public Sink {
public:
    DeviceReceive(Request& receive, const gpu::Region& region) : receive_(receive), region_(region) {}
    [[gnu::cold]] ~DeviceReceive() override = default;

    static const gpu::Region& region_of(const Request& receive) {
        return static_cast<const DeviceReceive&>(*receive.device).region_;
    }

    [[gnu::cold]] void consume(Count offset, std::span<const std::byte> piece) override {
        if (offset == 0) writer_.emplace(region_, receive_.status.bytes);
        if (!writer_) return;
        const auto fill = [&](Count done, std::span<std::byte> room) {
            std::memcpy(room.data(), piece.data() + done, room.size());
        };
        if (!succeeds(receive_, [&] { writer_->write(offset, std::ssize(piece), fill); })) writer_.reset();
    }

private:
    Request& receive_;
    gpu::Region region_;
    std::optional<gpu::Writer> writer_;
};

}  // namespace

[[gnu::cold]] DeviceSend::DeviceSend(const Buffer& buffer, const gpu::Region& region, const Peer& receiver)
    : region_(region), reader_(std::in_place, region, region.bytes) {
    if (region.bytes <= eager_limit) {
        fetch({0, region.bytes});
    } else if (!receiver.route.remote && receiver.process != this_process()) {
        shared_ = gpu::share(buffer, region);
    }
}

[[gnu::cold]] bool DeviceSend::try_fetch_piece(Request& send) {
    const Count end = std::min(send.moved + longest_piece, send.length);
    if (send.moved >= held_.offset && end <= held_.end()) return reader_.has_value();
    return try_fetch(send, {send.moved, std::min(send.length - send.moved, eager_limit)});
}

[[gnu::cold]] void DeviceSend::fetch_rest(Request& send) {
    shared_.reset();
    if (held_.end() < send.length) try_fetch(send, {send.moved, send.length - send.moved});
}

[[gnu::cold]] bool DeviceSend::try_fetch(Request& send, Run wanted) {
    if (reader_ && !succeeds(send, [&] { fetch(wanted); })) reader_.reset();
    return reader_.has_value();
}

[[gnu::cold]] void DeviceSend::fetch(Run wanted) {
    if (wanted.size > held_.size) bytes_ = std::make_unique_for_overwrite<std::byte[]>(wanted.size);
    reader_->read(wanted.offset, wanted.size, [&](Count done, std::span<const std::byte> piece) {
        std::memcpy(bytes_.get() + done, piece.data(), piece.size());
    });
    held_ = wanted;
}

void prepare_for_device(Request& receive) try {
    const gpu::Region region = receive.sink ? gpu::Region{} : gpu::locate(receive.buffer());
    if (!region) return;
    auto owned = std::make_unique<DeviceReceive>(receive, region);
    receive.set_sink(owned.get());
    receive.set_device(std::move(owned));
} catch (const std::exception&) {
    receive.phase = Phase::complete;
    receive.destroy();
    throw;
}

[[gnu::cold]] bool try_copy_from_device(Request& receive, const Request& own_send) {
    if (!receive.device || !own_send.device) return false;
    const gpu::Region source = DeviceSend::of(own_send).region();
    if (!source) return false;
    succeeds(receive, [&] { gpu::copy(source, 0, DeviceReceive::region_of(receive), 0, receive.status.bytes); });
    return true;
}

[[gnu::cold]] bool try_copy_from_device(Request& receive, const gpu::SharedRegion& source) {
    bool is_mapped = true;
    succeeds(receive, [&] {
        is_mapped =
            gpu::try_copy(receive.peer->process, source, DeviceReceive::region_of(receive), receive.status.bytes);
    });
    return is_mapped;
}

}  // namespace tern
