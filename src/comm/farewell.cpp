#include "comm/farewell.hpp"

#include <set>

#include "coll/collective.hpp"
#include "comm/recovery/recovery.hpp"
#include "engine/waiter.hpp"
#include "launch/job.hpp"
#include "p2p/trouble.hpp"

namespace tern {
namespace {

// Different for each context, as random as a job's own ids, and a multiple of channel_count like them.
ContextId farewell_id(const Context& ending) { return (ending.id() + channel_count) * 0xd1342543de82ef95; }

constinit List<Farewell, Farewell> unfinished;
constinit std::set<std::uint32_t>* jobs_in_doubt = nullptr;

void doubt_jobs_of(const Context& context) {
    if (!jobs_in_doubt) jobs_in_doubt = new std::set<std::uint32_t>;
    for (const Group* group : {&context.group(), &context.remote_group()})
        for (int rank = 0; rank < (group->is_list() ? group->size() : std::min(group->size(), 1)); ++rank)
            jobs_in_doubt->insert((*group)[rank].job);
}

[[gnu::noinline]] void wait_for_word_from_mpiexec() {
    const bool any_failed = jobs_in_doubt != nullptr;
    for (const Farewell* each = unfinished.first(); each; each = unfinished.after(*each)) doubt_jobs_of(*each);
    const std::unique_ptr<std::set<std::uint32_t>> jobs(std::exchange(jobs_in_doubt, nullptr));
    wait_for_release(std::vector(jobs->begin(), jobs->end()),
                     [&] { return !any_failed && !jobs_in_doubt && unfinished.empty(); });
    delete std::exchange(jobs_in_doubt, nullptr);
}

}  // namespace

Farewell::Farewell(const Context& ending)
    : Context(farewell_id(ending), ending.group(),
              ending.is_inter() && ending.remote_size() > 0 ? &ending.remote_group() : nullptr) {
    name = ending.name;
    unfinished.push_back(*this);
}

void Farewell::begin() {
    Request& barrier = Request::create_for(*this, Phase::running);
    barrier.observer = this;
    coll::barrier(*this).task().start(barrier);
}

void Farewell::completed(Request& barrier) {
    is_over_ = true;
    unfinished.remove(*this);
    if (barrier.error && is_troubled()) doubt_jobs_of(*this);
    barrier.destroy();
}

void Farewell::wait_for_all() {
    wait_until([] {
        return unfinished.empty() || losses.count() > 0 || (has_seen_trouble() && launch::job().tolerates_failures);
    });
    if (jobs_in_doubt || !unfinished.empty()) wait_for_word_from_mpiexec();
}

}  // namespace tern
