#include "kinds/refereed.hpp"

#include <array>

#include "p2p/partitioned.hpp"
#include "rma/epochs.hpp"

namespace tern::binding::refereed {
namespace {

namespace replay = tool::replay;
using replay::Kind;

// Whether it has been started and not yet retired, which timing has no say in.
bool is_pending(const Request* request) { return request && request->phase != Phase::inactive; }

bool any_pending(const Requests& requests) {
    for (Count index = 0; index < requests.size(); ++index)
        if (is_pending(requests[index])) return true;
    return false;
}

void await_requests(const Requests& requests, std::span<const int> indices) {
    for (const int index : indices) {
        if (index >= requests.size() || !is_pending(requests[index]))
            replay::replayer->depart(fmt::format("the record has request {} complete, but that is not active", index));
        wait_for(*requests[index]);
    }
}

bool decide_all(const Requests& requests) {
    Count finished = 0;
    const auto all_finished = [&] {
        while (finished < requests.size() && !is_active(requests[finished])) ++finished;
        return finished == requests.size();
    };
    const auto wait = [&] {
        while (!all_finished()) wait_for(*requests[finished]);
    };
    return !any_pending(requests) || replay::decide_flag(
                                         Kind::all, requests.size(), [&] { return poll_until(all_finished); }, wait);
}

}  // namespace

bool test_one(const Requests& requests, const Statuses& status, Retire retire) {
    const Request* request = requests[0];
    const auto test = [request] { return poll_until([request] { return request->is_due(); }); };
    if (is_pending(request) && !replay::decide_flag(Kind::all, 1, test, [request] { wait_for(*request); }))
        return false;
    return binding::test_one(requests, status, retire);
}

bool test_all(const Requests& requests, const Statuses& statuses, Retire retire) {
    return decide_all(requests) && binding::test_all(requests, statuses, retire);
}

bool complete_any(const Requests& requests, int& index, const Statuses& status, Blocking blocking, Retire retire) {
    if (!any_pending(requests)) return binding::complete_any(requests, index, status, blocking, retire);
    const auto look = [&] {
        index = await_first_complete(requests, blocking);
        return index >= 0 ? std::optional(std::array{index}) : std::nullopt;
    };
    const auto await = [&](const std::vector<int>& recorded) {
        await_requests(requests, recorded);
        index = recorded.at(0);
    };
    if (!replay::decide(Kind::any, requests.size(), blocking, look, await)) return index = MPI_UNDEFINED, false;
    conclude_any_kind(requests, index, status, 0, retire);
    return true;
}

void complete_some(const Requests& requests, int* count, int* indices, const Statuses& statuses, Blocking blocking,
                   Retire retire) {
    if (!count || !indices || !any_pending(requests))
        return binding::complete_some(requests, count, indices, statuses, blocking, retire);
    *count = 0;
    const auto look = [&] {
        catch_up();
        for (int index = await_first_complete(requests, blocking); index >= 0 && index < requests.size(); ++index)
            if (is_complete(requests[index])) indices[(*count)++] = index;
        return *count > 0 ? std::optional(std::span<const int>(indices, *count)) : std::nullopt;
    };
    const auto await = [&](std::span<const int> recorded) {
        await_requests(requests, recorded);
        *count = static_cast<int>(std::min(std::ssize(recorded), requests.size()));
        std::copy_n(recorded.begin(), *count, indices);
    };
    if (replay::decide(Kind::some, requests.size(), blocking, look, await))
        conclude_chosen(requests, std::span(indices, *count), statuses, retire);
}

void cancel(Request& request) {
    replay::recorder ? replay::recorder->note_cancel() : replay::replayer->expect_cancel();
    tern::cancel(request);
}

std::optional<Status> probe(int source, int tag, Context& context, Blocking blocking) {
    if (source == proc_null || (source != any_source && blocking == Blocking::yes))
        return tern::probe(source, tag, context, blocking);
    std::optional<Status> found;
    const auto look = [&] {
        found = tern::probe(source, tag, context, blocking);
        return found ? std::optional(std::array{found->source, found->tag}) : std::nullopt;
    };
    const auto await = [&](const std::vector<int>& recorded) {
        const int sender = recorded.at(0);
        if (source != any_source && source != sender)
            replay::replayer->depart(fmt::format("the record has a message from rank {}, not rank {}", sender, source));
        replay::replayer->require_source(context, sender);
        found = tern::probe(sender, tag, context, Blocking::yes);
        replay::replayer->require_tag(sender, found.value().tag, recorded.at(1));
    };
    replay::decide(Kind::probe, replay::Value{tag} - any_tag, blocking, look, await);
    return found;
}

Ref<MatchedMessage> matched_probe(int source, int tag, Context& context, Blocking blocking) {
    const Ref<Context> kept(context);  // another thread may free it meanwhile
    const std::optional<Status> found = refereed::probe(source, tag, context, blocking);
    return found ? tern::matched_probe(found->source, found->tag, context, Blocking::yes) : nullptr;
}

bool parrived(Request* request, int partition) {
    const auto test = [&] { return tern::parrived(request, partition); };
    const auto wait = [&] {
        while (!test()) continue;
    };
    if (!is_pending(request) || partition < 0) return test();
    return replay::decide_flag(Kind::partition, partition, test, wait);
}

bool test_origins(Window& window) {
    return replay::decide_flag(
        Kind::exposure, 0, [&] { return tern::test_origins(window); }, [&] { wait_for_origins(window); });
}

}  // namespace tern::binding::refereed
