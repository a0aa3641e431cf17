// Comparing a user's word with the words that were expected. Letter case never counts, whatever the locale.
#pragma once

#include <string_view>

namespace tern {

bool equal_but_for_case(std::string_view one, std::string_view other);

// Finds what a misspelt word was meant to be.
class NearestWord {
public:
    explicit NearestWord(std::string_view given) : given_(given) {}

    void consider(std::string_view candidate);
    // Empty if no candidate is alike enough.
    std::string_view word() const { return nearest_; }

private:
    std::string_view given_;
    std::string_view nearest_;
    double likeness_ = 0.5;  // the share of their letters that two words have in common
};

}  // namespace tern
