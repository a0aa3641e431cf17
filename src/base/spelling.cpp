#include "base/spelling.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace tern {
namespace {

bool same_letter(char one, char other) {
    const auto lower = [](char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; };
    return lower(one) == lower(other);
}

// The length of the longest sequence of letters that both have, in order but with any gaps.
std::size_t letters_in_common(std::string_view one, std::string_view other) {
    std::vector<std::size_t> row(other.size() + 1);
    for (const char letter : one) {
        std::size_t diagonal = 0;
        for (std::size_t at = 1; at < row.size(); ++at) {
            const bool same = same_letter(letter, other[at - 1]);
            diagonal = std::exchange(row[at], same ? diagonal + 1 : std::max(row[at], row[at - 1]));
        }
    }
    return row.back();
}

}  // namespace

bool equal_but_for_case(std::string_view one, std::string_view other) {
    return std::equal(one.begin(), one.end(), other.begin(), other.end(), same_letter);
}

void NearestWord::consider(std::string_view candidate) {
    const double likeness = 2.0 * letters_in_common(given_, candidate) / (given_.size() + candidate.size());
    if (likeness <= likeness_) return;
    nearest_ = candidate;
    likeness_ = likeness;
}

}  // namespace tern
