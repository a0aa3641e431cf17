#include "comm/session.hpp"

#include "base/info.hpp"
#include "coll/mismatch.hpp"
#include "comm/communicator.hpp"
#include "comm/recovery/recovery.hpp"
#include "launch/job.hpp"
#include "p2p/transfer.hpp"

namespace tern {
namespace {

constinit int active_sessions = 0;

}  // namespace

const char* name_of(ThreadLevel level) {
    switch (level) {
        case ThreadLevel::single: return "MPI_THREAD_SINGLE";
        case ThreadLevel::funneled: return "MPI_THREAD_FUNNELED";
        case ThreadLevel::serialized: return "MPI_THREAD_SERIALIZED";
        case ThreadLevel::multiple: return "MPI_THREAD_MULTIPLE";
    }
    __builtin_unreachable();
}

Session& Session::of(const Group& group) {
    auto& session = static_cast<Session&>(*group.session);
    if (!session.active_) fail(ErrorClass::group, "the group comes from a session that has been finalised");
    return session;
}

void Session::require_any() {
    if (active_sessions == 0) fail(ErrorClass::other, "MPI is not running: call MPI_Init or MPI_Session_init first");
}

void Session::start() {
    if (active_sessions == 0) {
        const ErrnoKeeper keeper;
        Info::set_in_environment("maxprocs", std::to_string(launch::join().size));
        install_protocols();
        engine.start();
        coll::watch_for_mismatches();
        launch::set_active(true);
        watch_for_losses();
    }
    ++active_sessions;
    highest_level_ = std::max(highest_level_, thread_level_);
    engine.add_session(thread_level_ == ThreadLevel::multiple);
    active_ = true;
}

std::vector<Ref<Communicator>> Session::communicators() const {
    std::vector<Ref<Communicator>> all;
    for (Communicator* each = communicators_.first(); each; each = List<Communicator>::after(*each))
        all.emplace_back(each);
    return all;
}

void Session::take_leave() {
    for (const Ref<Communicator>& communicator : communicators()) communicator->take_leave();
}

void Session::end() {
    for (const Ref<Communicator>& communicator : communicators()) communicator->close();
    if (active_sessions == 1) Farewell::wait_for_all();
    active_ = false;
    engine.remove_session(thread_level_ == ThreadLevel::multiple);
    if (--active_sessions > 0) return;
    const ErrnoKeeper keeper;
    engine.stop();
    launch::set_active(false);
}

void Session::finalize() {
    take_leave();
    send_buffer->flush();
    end();
}

}  // namespace tern
