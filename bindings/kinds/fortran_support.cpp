#include "kinds/fortran_support.hpp"

#include "engine/request.hpp"
#include "gpu/pipeline.hpp"
#include "kinds/errors.hpp"
#include "launch/job.hpp"

namespace tern::binding {
namespace {

class Follower final : public Operation {
public:
    Follower(RequestFollower follow, void* state, bool running) : follow_(follow), state_(state), running_(running) {}
    ~Follower() override {
        finish();  // the program may have freed the request while it was active
        follow_(state_, RequestEvent::destroyed);
    }

    void start(Request& /*request*/) override {
        running_ = true;
        follow_(state_, RequestEvent::starting);
    }
    void report(Request& /*request*/) override { finish(); }

private:
    void finish() {
        if (std::exchange(running_, false)) follow_(state_, RequestEvent::completed);
    }

    RequestFollower follow_;
    void* state_;
    bool running_;
};

}  // namespace
}  // namespace tern::binding

void tern::tern_fortran_follow_request(MPI_Request handle, RequestFollower follow, void* state) {
    const Locked locked;
    Request& request = binding::object<Request>(handle, "request");
    auto follower = std::make_unique<binding::Follower>(follow, state, !request.persistent);
    if (!request.predefined()) request.set_follower(std::move(follower));
}

bool tern::tern_fortran_move_on_device(void* address, MPI_Count element_size, std::span<const SectionAxis> axes,
                                       void* packed, bool packs) try {
    gpu::Region region = gpu::may_have_driver() ? gpu::locate(Buffer::of_bytes(address, element_size)) : gpu::Region{};
    if (!region) return false;
    Loop section = Loop::of_run({0, element_size});
    for (const SectionAxis& axis : axes) section = repeat(section, axis.extent, axis.stride);
    region.layout = &section;
    region.bytes = section.bytes();
    if (packs) {
        gpu::Reader(region, region.bytes).read(0, region.bytes, [&](Count done, std::span<const std::byte> piece) {
            std::ranges::copy(piece, displace(packed, done));
        });
    } else {
        gpu::Writer(region, region.bytes).write(0, region.bytes, [&](Count done, std::span<std::byte> piece) {
            std::copy_n(displace(packed, done), piece.size(), piece.data());
        });
    }
    return true;
} catch (const Error& error) {  // the call that had the section may be long over
    launch::abort_job(1, fmt::format("tern: rank {}: copying an array section: {}", launch::job().rank, error.what()));
}

int tern::tern_fortran_reject_buffer(const char* call, const char* reason) {
    return binding::judge(Error(ErrorClass::buffer, reason), call).deliver();
}
