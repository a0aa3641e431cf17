// The bytes by which leaders describe their sides to each other: plain values, text and groups, read back in the order
// of their writing. A parcel may come from another job, so reading checks every length.
#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "p2p/group.hpp"

namespace tern {

class Parcel {
public:
    template <class Value>
    requires std::has_unique_object_representations_v<Value> Parcel& add(const Value& value) {
        bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
        return *this;
    }
    Parcel& add_text(std::string_view text);
    Parcel& add_group(const Group& group);

    template <class Value>
    Value take() {
        Value value;
        std::memcpy(&value, take_bytes(sizeof value).data(), sizeof value);
        return value;
    }
    std::string_view take_text();
    Ref<Group> take_group();

    std::string bytes;

private:
    std::string_view take_bytes(std::size_t count);

    std::size_t taken_ = 0;
};

}  // namespace tern
