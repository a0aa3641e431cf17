#include "tool/contexts.hpp"

#include <algorithm>

#include "io/file.hpp"
#include "rma/window.hpp"

namespace tern::tool {
namespace {

int job_rank_of(ProcessId process) { return process.job == this_process().job ? process.rank : survey::no_rank; }

}  // namespace

std::vector<int> lost_ranks() {
    std::vector<int> ranks;
    for (Count number = 0; number < losses.count(); ++number)
        if (losses[number].job == this_process().job) ranks.push_back(losses[number].rank);
    std::ranges::sort(ranks);
    return ranks;
}

ContextDirectory::ContextDirectory() {
    for (const Context* each = Context::all.first(); each; each = Context::All::after(*each))
        contexts_[each->id()] = each;
}

const Context* ContextDirectory::find(const Envelope& envelope) const {
    const auto found = contexts_.find(context_id_of(envelope));
    return found == contexts_.end() ? nullptr : found->second;
}

std::string ContextDirectory::name_of(const Envelope& envelope) const {
    const Context* context = find(envelope);
    if (!context) return "a communicator that does not exist here";
    if (dynamic_cast<const File*>(context)) return fmt::format("the file \"{}\"", context->name);
    if (context->name.starts_with("MPI_")) return context->name;
    if (!context->name.empty()) return fmt::format("\"{}\"", context->name);
    // All members see the same label, so that two nameless ones can be told apart.
    const std::uint64_t label = context->id() * 0x9e3779b97f4a7c15 >> 48;
    const char* kind = dynamic_cast<const Window*>(context) ? "window" : "communicator";
    return fmt::format("{} #{:04x} ({} rank{})", kind, label, context->size(), context->size() == 1 ? "" : "s");
}

survey::Item ContextDirectory::item_of(survey::Item::Kind kind, const Envelope& envelope, Count bytes) const {
    survey::Item item{kind, envelope.source, survey::no_rank, envelope.tag, bytes, name_of(envelope)};
    if (const Context* context = find(envelope); context && envelope.source != any_source)
        item.job_rank = job_rank_of(context->process(envelope.source, channel_of(envelope)));
    return item;
}

survey::Item ContextDirectory::item_of_send(const Envelope& envelope, ProcessId destination, Count bytes) const {
    const Context* context = find(envelope);
    const int peer = context ? context->remote_group().rank_of(destination) : destination.rank;
    return {survey::Item::Kind::send, peer, job_rank_of(destination), envelope.tag, bytes, name_of(envelope)};
}

survey::Item ContextDirectory::item_of(const Message& unreceived) const {
    const Envelope& envelope = unreceived.envelope;
    return {survey::Item::Kind::unreceived,
            envelope.source,
            job_rank_of(unreceived.sender),
            envelope.tag,
            unreceived.length,
            name_of(envelope)};
}

}  // namespace tern::tool
