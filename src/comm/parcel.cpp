#include "comm/parcel.hpp"

#include "base/error.hpp"

namespace tern {

Parcel& Parcel::add_text(std::string_view text) {
    add(text.size()).bytes += text;
    return *this;
}

// A list is marked by a stride of 0.
Parcel& Parcel::add_group(const Group& group) {
    add(group.size());
    if (group.is_range()) return add(group.stride()).add(group[0]);
    add(0);
    for (int rank = 0; rank < group.size(); ++rank) add(group[rank]);
    return *this;
}

std::string_view Parcel::take_text() { return take_bytes(take<std::size_t>()); }

Ref<Group> Parcel::take_group() {
    const int size = take<int>();
    if (const int stride = take<int>()) return Group::range(take<ProcessId>(), size, stride);
    std::vector<ProcessId> members;
    while (std::ssize(members) < size) members.push_back(take<ProcessId>());
    return Group::of(std::move(members));
}

std::string_view Parcel::take_bytes(std::size_t count) {
    if (count > bytes.size() - taken_)
        fail(ErrorClass::other, "the other leader's message is cut short; it is probably in another call");
    return std::string_view(bytes).substr(std::exchange(taken_, taken_ + count), count);
}

}  // namespace tern
