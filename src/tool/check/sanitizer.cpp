#include "tool/check/sanitizer.hpp"

#include <limits>

#include "engine/engine.hpp"
#include "tool/contexts.hpp"

// What instrumented code calls for an access of any size. They are null in a process without the sanitizer.
extern "C" {
[[gnu::weak, gnu::visibility("default")]] void sanitizer_load(const void* address,
                                                              std::size_t size) asm("__asan_loadN");
[[gnu::weak, gnu::visibility("default")]] void sanitizer_store(const void* address,
                                                               std::size_t size) asm("__asan_storeN");
}

namespace tern::tool {
namespace {

void show_first_bytes(const Buffer& buffer, Count bytes, Use use) {
    for_each_run(buffer, bytes, [&](const Run& run) {
        const Count size = std::min(run.size, bytes);
        bytes -= size;
        (use == Use::read ? sanitizer_load : sanitizer_store)(displace(buffer.address, run.offset), size);
    });
}

class MessageShower final : public TransferObserver {
    void sending(Request& send) override {
        if (channel_of(send.envelope) == Channel::user) show_first_bytes(send.buffer(), send.length, Use::read);
    }
    void matched(Request& receive, const Arrival& message) override {
        if (channel_of(message.envelope) == Channel::user)
            show_first_bytes(receive.buffer(), message.length, Use::write);
    }
};

}  // namespace

bool program_has_sanitizer() {
#ifdef __SANITIZE_ADDRESS__
    return false;
#else
    return sanitizer_load != nullptr && sanitizer_store != nullptr;
#endif
}

void show_to_sanitizer(const Buffer& buffer, Use use) {
    if (program_has_sanitizer()) show_first_bytes(buffer, std::numeric_limits<Count>::max(), use);
}

void show_messages_to_sanitizer() { engine.observe_transfers(*new MessageShower); }

}  // namespace tern::tool
