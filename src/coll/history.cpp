#include "coll/history.hpp"

#include <numeric>
#include <unordered_map>

#include "coll/mismatch.hpp"

namespace tern::coll {
namespace {

constinit History* closed_histories[16]{};
constinit std::size_t histories_closed = 0;

std::unordered_map<ContextId, History>& histories() {
    static auto& all = *new std::unordered_map<ContextId, History>;
    return all;
}

}  // namespace

History::History(const Context& context)
    : id_(context.id()), context_(&context), shard_(context.shard()), rank_(context.rank()) {
    std::iota(std::begin(next_tags_), std::end(next_tags_), 0);
}

History* History::find(ContextId id) {
    const auto found = histories().find(id);
    return found == histories().end() ? nullptr : &found->second;
}

History& History::open(const Context& context) { return histories().try_emplace(context.id(), context).first->second; }

void History::close() {
    was_troubled_ = std::exchange(context_, nullptr)->is_troubled();
    History* oldest = std::exchange(closed_histories[histories_closed++ % std::size(closed_histories)], this);
    if (!oldest) return;
    drop_unreceived_messages(*oldest);
    histories().erase(oldest->id());
}

bool History::has_begun(int tag) const {
    const auto bits = static_cast<std::uint32_t>(tag);
    const std::uint32_t series = bits % CollectiveTag::step;
    return series < std::size(next_tags_) && static_cast<std::int32_t>(next_tags_[series] - bits) > 0;
}

std::optional<Signature> History::recent(int tag) const {
    for (std::size_t age = 1; age <= std::size(recent_); ++age)
        if (const Record& record = recent_[(calls_ - age) % std::size(recent_)]; record.tag == tag)
            return record.signature;
    return {};
}

std::string_view History::procedure_of(int tag) const {
    for (std::size_t age = 1; age <= std::size(recent_); ++age) {
        const std::size_t place = (calls_ - age) % std::size(recent_);
        if (recent_[place].tag == tag && procedures_[place]) return procedures_[place];
    }
    return {};
}

std::optional<Signature> History::recall(int tag) const {
    for (const LastingRecord* record = lasting.first(); record; record = List<LastingRecord>::after(*record))
        if (record->tag == tag) return record->signature;
    return recent(tag);
}

}  // namespace tern::coll
