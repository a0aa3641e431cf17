// Numbers, strings and arrays on their way between a program and the core.
#pragma once

#include <algorithm>
#include <climits>
#include <cstring>
#include <iterator>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "kinds/handle.hpp"

namespace tern::binding {

template <class T>
inline T* required(T* pointer, const char* name) {
    if (!pointer) [[unlikely]]
        reject_null_pointer(name);
    return pointer;
}

[[noreturn, gnu::cold]] void reject_negative(Count value, const char* name, ErrorClass error_class);

template <class Integer>
inline Integer not_negative(Integer value, const char* name, ErrorClass error_class) {
    if (value < 0) [[unlikely]]
        reject_negative(value, name, error_class);
    return value;
}

template <class Core>
Core invalid_constant(Count value, const char* name, ErrorClass error_class) {
    fail(error_class, "{} is {}, which is none of the constants that it can be", name, value);
}

template <class Integer>
Integer narrow(Count value) {
    return static_cast<Integer>(value) == value ? static_cast<Integer>(value) : MPI_UNDEFINED;
}

template <class Integer>
Integer narrow_or_undefined(Count value) {
    return value == undefined ? MPI_UNDEFINED : narrow<Integer>(value);
}

inline void required_array(const void* array, Count length, const char* name) {
    if (length < 0) [[unlikely]]
        fail(ErrorClass::arg, "the length of {} is negative: {}", name, length);
    if (length > 0) required(array, name);
}

template <class Core, class Item, class Convert>
std::vector<Core> read_array(const Item* array, Count length, const char* name, Convert convert) {
    required_array(array, length, name);
    std::vector<Core> values(length);
    for (Count index = 0; index < length; ++index) values[index] = convert(array[index]);
    return values;
}

// An output array, which takes any range.
template <class Core>
struct Results : std::vector<Core> {
    template <class Range>
    Results& operator=(const Range& values) {
        this->assign(std::begin(values), std::end(values));
        return *this;
    }
};

template <class Item, class Core, class Convert>
void write_array(Item* array, Count length, const Results<Core>& values, Convert convert) {
    const Count count = std::min(length, std::ssize(values));
    for (Count index = 0; index < count; ++index) array[index] = convert(values[index]);
}

// The capacity includes the terminating null character.
void store_string(std::string_view text, char* to, Count capacity);

inline std::byte* address_of(const void* address) { return static_cast<std::byte*>(const_cast<void*>(address)); }

inline void store_pointer(const void* pointer, void* to) { std::memcpy(to, &pointer, sizeof pointer); }

}  // namespace tern::binding
