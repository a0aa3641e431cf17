#include "tool/check/request_guards.hpp"

#include "protocol/receiving.hpp"
#include "protocol/sending.hpp"
#include "survey/report.hpp"
#include "tool/contexts.hpp"

namespace tern::tool {
namespace {

std::string describe_transfer(const Request& request, bool receives) {
    const ContextDirectory contexts;
    return survey::describe_item(receives
                                     ? contexts.item_of(survey::Item::Kind::receive, request.envelope)
                                     : contexts.item_of_send(request.envelope, request.peer->process, request.length));
}

class GuardingFollower final : public Operation {
public:
    GuardingFollower(std::shared_ptr<BufferGuard> guard, std::vector<UsedBuffer> buffers)
        : guard_(std::move(guard)), buffers_(std::move(buffers)) {
        for (const UsedBuffer& each : buffers_) types_.emplace_back(each.buffer.type);
    }

    void start(Request& /*request*/) override {
        for (const auto& [buffer, use] : buffers_) {
            guard_->claim(buffer, use);
            if (use == Use::read) guard_->freeze(buffer);
        }
    }
    void report(Request& /*request*/) override { guard_->release(); }

private:
    std::shared_ptr<BufferGuard> guard_;
    std::vector<UsedBuffer> buffers_;
    std::vector<Ref<Datatype>> types_;
};

}  // namespace

TransferGuard::TransferGuard(const Request& request, Kind kind)
    : kind_(kind), guard_([&request, kind] { return describe_transfer(request, kind == Kind::receive); }) {
    guard_.claim(request.buffer(), kind == Kind::receive ? Use::write : Use::read);
    if (kind == Kind::send) guard_.freeze(request.buffer());
}

void TransferGuard::cancel(Request& request) {
    cancelled_ = true;
    kind_ == Kind::receive ? cancel_receive(request) : cancel_send(request);
}

void TransferGuard::dismiss(Request& request) {
    if (kind_ == Kind::receive && !cancelled_ && std::string_view(core_lock.holder()) == "MPI_Request_free")
        report_fault(Fault::freed_receive, Severity::note, guard_.site(), [] {
            return "the request was freed with no wait or test, so it cannot tell when the data is there";
        });
    if (request.active()) guard_.forget();
}

void check_overlaps(std::span<const UsedBuffer> buffers) {
    BufferGuard guard;
    for (const auto& [buffer, use] : buffers) guard.claim(buffer, use);
}

void guard_buffers(Request& request, std::vector<UsedBuffer> buffers) {
    request.set_follower(std::make_unique<GuardingFollower>(std::make_shared<BufferGuard>(), std::move(buffers)));
    if (request.phase != Phase::inactive) request.follower->start(request);
}

void release_with(Request& request, std::shared_ptr<BufferGuard> guard) {
    request.set_follower(std::make_unique<GuardingFollower>(std::move(guard), std::vector<UsedBuffer>()));
}

}  // namespace tern::tool
