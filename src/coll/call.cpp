#include "coll/call.hpp"

namespace tern::coll {

ContextState::ContextState(Context& context) : context(context), geometry(context.group()) {}

ContextState::~ContextState() = default;

void Call::copy_own(const Buffer& from, const Buffer& to) {
    if (from.bytes() > to.bytes() || (from.bytes() < to.bytes() && has_uniform_counts(signature_.kind)))
        fail(ErrorClass::truncate, "this rank sends itself {} bytes, but expects {}", from.bytes(), to.bytes());
    copy_unless_same(from, to);
}

void Call::meet_other_size(int source, Count bytes) {
    if (!signature_.accepts_shorter || bytes > signature_.bytes)
        fail(ErrorClass::truncate, "rank {} has {} bytes, but this rank expects {}", source, bytes, signature_.bytes);
    signature_.bytes = bytes;
}

void Transfers::inspect(Request& request) {
    if (request.status.source == any_source) return;  // a send
    const Count expected = request.buffer().bytes();
    if (request.note == call_.note_for(expected).bits && !request.error &&
        (request.length == expected || any_length_ || !has_uniform_counts(call_.signature().kind))) [[likely]]
        return;
    was_announcement_ = any_length_ && request.note == Note::for_announcement(call_.signature()).bits;
    if (was_announcement_ || request.error) return;
    request.set_error({ErrorClass::not_same, "the ranks called different collectives"});
}

}  // namespace tern::coll
