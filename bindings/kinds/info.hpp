// The ABI's limits on info objects, and the ways in which programs read a value.
#pragma once

#include "base/info.hpp"
#include "kinds/values.hpp"

namespace tern::binding {

inline std::string_view checked_text(const char* text, std::size_t limit, const char* name, ErrorClass error_class) {
    if (!text) fail(error_class, "{} is a null pointer", name);
    const std::size_t length = strnlen(text, limit + 1);
    if (length > limit) fail(error_class, "{} is longer than {} characters", name, limit);
    return {text, length};
}

// MPICH's limit leaves out the terminating null character; the others count it.
inline constexpr int info_key_capacity = MPI_MAX_INFO_KEY + (this_abi == Abi::mpich);

inline std::string_view checked_key(const char* key) {
    const std::string_view text = checked_text(key, info_key_capacity - 1, "key", ErrorClass::info_key);
    if (text.empty()) fail(ErrorClass::info_key, "key is empty");
    return text;
}

inline bool get_info_value(const Info& info, std::string_view key, Count capacity, char* to) {
    const auto value = info.get(key);
    if (value && capacity > 0) store_string(*value, required(to, "value"), capacity);
    return value.has_value();
}

inline bool get_info_length(const Info& info, std::string_view key, int& length) {
    const auto value = info.get(key);
    if (value) length = static_cast<int>(value->size());
    return value.has_value();
}

inline bool get_info_string(const Info& info, std::string_view key, int& capacity, char* to) {
    if (!get_info_value(info, key, capacity, to)) return false;
    capacity = static_cast<int>(info.get(key)->size()) + 1;
    return true;
}

}  // namespace tern::binding
