#include "io/device.hpp"

#include "gpu/anywhere.hpp"

namespace tern {
namespace {

class DevicePacker final : public Converter {
public:
    using Converter::Converter;

    Count encode(std::span<std::byte> external) override {
        const Count bytes = std::min(std::ssize(external), buffer_.bytes() - position_);
        gpu::pack_anywhere(buffer_, position_, external.first(bytes));
        position_ += bytes;
        return bytes;
    }

    Count decode(std::span<const std::byte> external) override {
        gpu::unpack_anywhere(buffer_, position_, external);
        position_ += std::ssize(external);
        return std::ssize(external);
    }
};

// A program's conversion functions index the whole buffer, so all of it has a copy.
class DeviceConverter final : public Converter {
public:
    DeviceConverter(const Buffer& buffer, const Representation& representation)
        : Converter(buffer), copy_(buffer), on_host_(representation.make_converter(copy_.buffer())) {}

    Count encode(std::span<std::byte> external) override {
        if (position_ == 0) copy_.fetch();
        const Count bytes = on_host_->encode(external);
        position_ = on_host_->position();
        return bytes;
    }

    Count decode(std::span<const std::byte> external) override {
        const Count bytes = on_host_->decode(external);
        const Count start = std::exchange(position_, on_host_->position());
        gpu::copy(copy_.buffer(), start, buffer_, start, position_ - start);
        return bytes;
    }

private:
    gpu::HostCopy copy_;
    std::unique_ptr<Converter> on_host_;
};

}  // namespace

std::unique_ptr<Converter> make_device_converter(const Buffer& buffer, const Representation& representation) {
    if (representation.converts()) return std::make_unique<DeviceConverter>(buffer, representation);
    return std::make_unique<DevicePacker>(buffer);
}

}  // namespace tern
