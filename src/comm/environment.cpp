#include "comm/environment.hpp"

#include <pthread.h>
#include <sys/utsname.h>

#include <ctime>

#include "base/system.hpp"
#include "coll/collective.hpp"
#include "coll/history.hpp"
#include "coll/mismatch.hpp"
#include "comm/process_sets.hpp"
#include "comm/recovery/recovery.hpp"
#include "comm/spawn.hpp"
#include "engine/engine.hpp"
#include "launch/job.hpp"
#include "launch/mixed_abis.hpp"
#include "launch/text.hpp"
#include "survey/stack.hpp"

namespace tern {
namespace {

enum class Stage { before_init, running, finalizing, finalized };

constinit Stage stage = Stage::before_init;
constinit pthread_t main_thread{};

void predefine_communicator(Session& session, Slot slot, const char* name, ContextId id, Ref<Group> group) {
    const Ref<Communicator> communicator = make<Communicator>(session, id, std::move(group));
    communicator->name = name;
    communicator->predefine(slot);
}

Ref<Context> last_context_of(const Communicator& everyone) {
    Ref<Context> last = make<Context>(last_context_id(), everyone.group());
    last->name = everyone.name;
    return last;
}

// --check takes this barrier for one of the program's collectives, which must all come in the same order.
void meet_all(Communicator& everyone) {
    const Ref<Context> last =
        coll::strict_order && !everyone.is_revoked() ? Ref<Context>(everyone) : last_context_of(everyone);
    coll::barrier(*last).run();
    if (before_world_ends) before_world_ends(*last);
}

// Whoever has a decision may be asked for it after the next death, so only mpiexec can tell when it is safe to go.
[[gnu::noinline]] void meet_survivors(const Communicator& everyone) {
    const Ref<Context> survivors = gather_survivors(*last_context_of(everyone));
    try {
        if (before_world_ends) before_world_ends(*survivors);
    } catch (const Error& error) {
        if (!is_failure(error.error_class())) throw;
    }
    wait_for_release(std::span(&launch::job().id, 1), [] { return false; });
}

}  // namespace

void init(ThreadLevel level) {
    if (stage == Stage::finalized)
        fail(ErrorClass::other, "MPI_Finalize has been called; only MPI_Session_init can start MPI again");
    if (stage != Stage::before_init) fail(ErrorClass::other, "MPI is initialised already; MPI_Initialized tells so");
    const Ref<Session> session = make<Session>(level);
    session->is_world = true;
    session->start();
    launch::require_all_ranks();
    predefine_communicator(*session, Communicator::world_slot, "MPI_COMM_WORLD", world_context_id(),
                           find_process_set("mpi://WORLD"));
    predefine_communicator(*session, Communicator::self_slot, "MPI_COMM_SELF", self_context_id(),
                           find_process_set("mpi://SELF"));
    Info::set_in_environment("thread_level", name_of(level));
    main_thread = pthread_self();
    stage = Stage::running;
    connect_to_parent(world());
}

void finalize() {
    Communicator& everyone = world();
    Communicator& self = self_communicator();
    if (stage == Stage::finalizing) fail(ErrorClass::other, "MPI_Finalize is running already");
    stage = Stage::finalizing;
    try {
        // Libraries hang their clean-up on these attributes, and it may still use all of MPI.
        self.attributes.clear(self.slot());
        everyone.attributes.clear(everyone.slot());
        // Sends that the program has let go of, buffered ones too, are served until their receivers get here.
        everyone.session().take_leave();
        launch::job().tolerates_failures ? meet_survivors(everyone) : meet_all(everyone);
    } catch (const Error&) {
        stage = Stage::running;
        throw;
    }
    const std::optional<Error> mismatch = coll::unreceived_message();
    const Ref<Communicator> error_target(everyone);
    everyone.session().end();
    self.release();
    everyone.release();
    stage = Stage::finalized;
    if (mismatch) error_target->raise(*mismatch);
}

bool initialized() { return stage != Stage::before_init; }
bool finalized() { return stage == Stage::finalized; }

void fail_outside_mpi() {
    if (finalized()) fail(ErrorClass::other, "called after MPI_Finalize");
    launch::blame_mixed_abis(ErrorClass::other, "called before MPI_Init");
    fail(ErrorClass::other, "called before MPI_Init");
}

Communicator& world() {
    if (!initialized() || finalized()) fail_outside_mpi();
    return *Communicator::find(Communicator::world_slot);
}

Communicator& self_communicator() {
    world();
    return *Communicator::find(Communicator::self_slot);
}

bool is_main_thread() {
    world();
    return pthread_equal(pthread_self(), main_thread);
}

void abort_with_code(int code) {
    // An exit status has 8 bits, and a failure must not turn into success.
    const int status = code != 0 && code % 256 == 0 ? 1 : code & 255;
    survey::abort_at_call(status, fmt::format("tern: rank {}: MPI_Abort: the program ended the job with code {}",
                                              launch::join().rank, code));
}

std::string processor_name() {
    utsname system{};
    uname(&system);
    return system.nodename;
}

double wall_time() { return 1e-9 * static_cast<double>(monotonic_time()); }

double wall_tick() {
    timespec resolution{};
    clock_getres(CLOCK_MONOTONIC, &resolution);
    return 1e-9 * static_cast<double>(resolution.tv_nsec);
}

}  // namespace tern
