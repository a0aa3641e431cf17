#include "comm/session.hpp"

#include "base/info.hpp"
#include "comm/communicator.hpp"
#include "launch/job.hpp"
#include "p2p/engine.hpp"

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

Session::Session(ThreadLevel level) : thread_level_(level) {
    if (active_sessions == 0) {
        const ErrnoKeeper keeper;
        Info::set_in_environment("maxprocs", std::to_string(launch::join().size));
        start_engine();
        launch::set_active(true);
    }
    ++active_sessions;
}

std::vector<Ref<Communicator>> Session::open_communicators() const {
    std::vector<Ref<Communicator>> open;
    for (Communicator* each = communicators_.first(); each; each = List<Communicator>::after(*each))
        if (each->has_handle()) open.emplace_back(each);
    return open;
}

void Session::end() {
    for (const Ref<Communicator>& communicator : open_communicators())
        while (communicator->has_handle()) communicator->close_handle();
    active_ = false;
    if (--active_sessions > 0) return;
    const ErrnoKeeper keeper;
    stop_engine();
    launch::set_active(false);
}

}  // namespace tern
