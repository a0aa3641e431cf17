// What the readers of a user's flags and files have in common.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/spelling.hpp"

namespace tern::mpiexec {

// Puts `subject`, such as a flag or a line of a file, in front of the error that `read` throws.
auto naming(std::string_view subject, const auto& read) {
    try {
        return read();
    } catch (const Error& error) {
        fail(error.error_class(), "{}: {}", subject, error.what());
    }
}

template <class Value>
using Choices = std::initializer_list<std::pair<std::string_view, Value>>;

template <class Value>
Value choose(std::string_view flag, std::string_view word, Choices<Value> choices) {
    std::string known;
    for (const auto& [name, choice] : choices) {
        if (equal_but_for_case(name, word)) return choice;
        known += fmt::format("{}{}", known.empty() ? "" : ", ", name);
    }
    fail(ErrorClass::arg, "{} does not know {:?}, only {}", flag, word, known);
}

// A number of ranks, cores or the like.
int to_count(std::string_view flag, std::string_view text);

// Line N is at index N - 1, without its ending of whatever kind, and without a byte order mark.
std::vector<std::string> read_lines(const std::string& path);

}  // namespace tern::mpiexec
