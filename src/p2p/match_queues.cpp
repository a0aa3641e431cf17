#include "p2p/match_queues.hpp"

#include <algorithm>

namespace tern {
namespace {

int shape_of(const Envelope& pattern) { return (pattern.source == any_source) | (pattern.tag == any_tag) << 1; }

Envelope with_shape(const Envelope& message, int shape) {
    return {message.context, shape & 1 ? any_source : message.source, shape & 2 ? any_tag : message.tag};
}

}  // namespace

void PostedQueue::remove(Request& receive) {
    if (!receive.entries) return recent_.remove(receive);
    --indexed_count_;
    --indexed_by_shape_[shape_of(receive.envelope)];
    index_.erase(receive.entries);
}

Request* PostedQueue::search(const Envelope& message) {
    Request* found = look_up(message);
    if (!found) {
        int depth = 0;
        found = recent_.first();
        while (found && !found->envelope.accepts(message) && ++depth < longest_list_search)
            found = List<Request>::after(*found);
        if (depth == longest_list_search) {
            while (Request* receive = recent_.pop_front()) {
                index_.insert(receive->envelope, receive, receive->entries);
                ++indexed_count_;
                ++indexed_by_shape_[shape_of(receive->envelope)];
            }
            found = look_up(message);
        }
    }
    if (found) remove(*found);
    return found;
}

Request* PostedQueue::look_up(const Envelope& message) const {
    if (indexed_count_ == 0) return nullptr;
    const IndexEntry* oldest = nullptr;
    for (int shape = 0; shape < wildcard_shapes; ++shape) {
        const IndexEntry* entry = indexed_by_shape_[shape] > 0 ? index_.find(with_shape(message, shape)) : nullptr;
        if (entry && (!oldest || entry->age < oldest->age)) oldest = entry;
    }
    return oldest ? static_cast<Request*>(oldest->item) : nullptr;
}

void UnexpectedQueue::remove(Message& message) {
    --size_;
    if (!message.entries) return recent_.remove(message);
    indexed_.remove(message);
    index_.erase(message.entries);
    if (indexed_.empty()) std::fill_n(shape_in_use_, wildcard_shapes, false);
}

Message* UnexpectedQueue::search(const Envelope& pattern) {
    if (Message* old = look_up(pattern)) return old;
    Message* found = recent_.first();
    for (int depth = 0; depth < longest_list_search; ++depth) {
        if (!found || pattern.accepts(found->envelope)) return found;
        found = List<Message>::after(*found);
    }
    while (Message* message = recent_.pop_front()) {
        indexed_.push_back(*message);
        for (int shape = 0; shape < wildcard_shapes; ++shape)
            if (shape_in_use_[shape]) index_.insert(with_shape(message->envelope, shape), message, message->entries);
    }
    return look_up(pattern);
}

Message* UnexpectedQueue::look_up(const Envelope& pattern) {
    if (indexed_.empty()) return nullptr;
    const int shape = shape_of(pattern);
    if (!std::exchange(shape_in_use_[shape], true))
        for (Message* message = indexed_.first(); message; message = List<Message>::after(*message))
            index_.insert(with_shape(message->envelope, shape), message, message->entries);
    const IndexEntry* entry = index_.find(pattern);
    return entry ? static_cast<Message*>(entry->item) : nullptr;
}

Message* UnexpectedQueue::find_offer(ProcessId sender, Slot offer) const {
    for (const List<Message>* list : {&indexed_, &recent_})
        for (Message* message = list->first(); message; message = List<Message>::after(*message))
            if (message->offer == offer && message->sender == sender) return message;
    return nullptr;
}

}  // namespace tern
