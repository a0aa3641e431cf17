#include "coll/history.hpp"

#include "coll/mismatch.hpp"

namespace tern::coll {
namespace {

constinit History* closed_histories[16]{};
constinit std::size_t histories_closed = 0;

}  // namespace

std::unordered_map<ContextId, History>& histories() {
    static auto& all = *new std::unordered_map<ContextId, History>;
    return all;
}

History* History::find(ContextId id) {
    const auto found = histories().find(id);
    return found == histories().end() ? nullptr : &found->second;
}

History& History::open(const Context& context) { return histories().try_emplace(context.id(), context).first->second; }

void History::close() {
    context_ = nullptr;
    History* oldest = std::exchange(closed_histories[histories_closed++ % std::size(closed_histories)], this);
    if (!oldest) return;
    note_unreceived_messages(*oldest);
    histories().erase(oldest->id());
}

bool History::has_begun(int tag) const {
    constexpr int tags = Context::collective_tags;
    return !context_ || (context_->upcoming_collective_tag() - tag - 1 + tags) % tags < tags / 2;
}

std::optional<Signature> History::recall(int tag) const {
    for (const Record& record : recent_)
        if (record.tag == tag) return record.signature;
    for (const Record* record = lasting.first(); record; record = List<Record>::after(*record))
        if (record->tag == tag) return record->signature;
    return {};
}

}  // namespace tern::coll
