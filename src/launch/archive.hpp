// Turns what launchers and ranks tell each other into bytes and back. A structure lists its fields in a member
// `serialise`. Numbers and lengths take eight bytes, little-endian.
#pragma once

#include <endian.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/error.hpp"

namespace tern::launch {

class Writer {
public:
    void operator()(auto&... fields) { (write(fields), ...); }

    std::string bytes;

private:
    void write_number(std::uint64_t number) {
        number = htole64(number);
        bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
    }

    void write(std::string& text) {
        write_number(text.size());
        bytes += text;
    }

    template <class Item>
    void write(std::vector<Item>& items) {
        write_number(items.size());
        for (Item& item : items) write(item);
    }

    template <class Value>
    void write(Value& value) {
        if constexpr (std::is_class_v<Value>)
            value.serialise(*this);
        else
            write_number(static_cast<std::uint64_t>(value));
    }
};

class Reader {
public:
    explicit Reader(std::string_view bytes) : rest_(bytes) {}
    void operator()(auto&... fields) { (read(fields), ...); }

private:
    std::string_view take(std::uint64_t length) {
        if (length > rest_.size()) fail(ErrorClass::other, "a message to or from the launcher is malformed");
        return std::exchange(rest_, rest_.substr(length)).substr(0, length);
    }

    std::uint64_t read_number() {
        std::uint64_t number = 0;
        take(sizeof number).copy(reinterpret_cast<char*>(&number), sizeof number);
        return le64toh(number);
    }

    void read(std::string& text) { text = take(read_number()); }

    template <class Item>
    void read(std::vector<Item>& items) {
        for (std::uint64_t count = read_number(); count > 0; --count) read(items.emplace_back());
    }

    template <class Value>
    void read(Value& value) {
        if constexpr (std::is_class_v<Value>)
            value.serialise(*this);
        else
            value = static_cast<Value>(read_number());
    }

    std::string_view rest_;
};

std::string encode(auto value) {
    Writer writer;
    writer(value);
    return std::move(writer.bytes);
}

template <class Value>
Value decode(std::string_view bytes) {
    Value value{};
    Reader{bytes}(value);
    return value;
}

}  // namespace tern::launch
