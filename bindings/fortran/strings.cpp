#include "fortran/strings.hpp"

#include <algorithm>

#include "fortran/arguments.hpp"

namespace tern::fortran {
namespace {

// No call of any ABI stores a longer string.
constexpr std::size_t longest_result = 8192;

std::string_view trimmed(const char* first, std::size_t length, Trim trim) {
    std::string_view text(first, length);
    text = text.substr(0, text.find_last_not_of(' ') + 1);
    return trim == Trim::both && !text.empty() ? text.substr(text.find_first_not_of(' ')) : text;
}

}  // namespace

InString::InString(const char* text, std::size_t length, Trim trim) : text_(trimmed(text, length, trim)) {}

InString::~InString() = default;

OutString::OutString(char* variable, std::size_t length)
    : variable_(variable), length_(length), text_(std::max(length, longest_result) + 1, ' ') {}

OutString::~OutString() {
    const std::size_t end = text_.find('\0');
    if (end == std::string::npos) return;
    text_.resize(end);
    text_.resize(length_, ' ');
    text_.copy(variable_, length_);
}

Words::Words(const char* first, std::size_t length, int count, std::size_t stride) {
    for (int index = 0; index < count; ++index) {
        words_.emplace_back(trimmed(first + index * stride * length, length, Trim::both));
    }
    for (std::string& word : words_) pointers_.push_back(word.data());
    pointers_.push_back(nullptr);
}

Words Words::until_blank(const char* first, std::size_t length, std::size_t stride) {
    int count = 0;
    if (first && !is_argv_null(first)) {
        while (!trimmed(first + count * stride * length, length, Trim::end).empty()) ++count;
    }
    return {first, length, count, stride};
}

ArgumentLists::ArgumentLists(const char* matrix, std::size_t length, int rows) {
    if (is_argvs_null(matrix)) return;
    for (int row = 0; row < rows; ++row) lists_.push_back(Words::until_blank(matrix + row * length, length, rows));
    for (Words& list : lists_) pointers_.push_back(list);
}

}  // namespace tern::fortran
