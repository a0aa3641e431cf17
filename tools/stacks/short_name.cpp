#include "stacks/short_name.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <string_view>

namespace tern::stacks {
namespace {

// Without the suffix of a version, or of a part that the compiler has split off.
std::string demangled(const std::string& symbol) {
    std::string plain = symbol.substr(0, symbol.find_first_of("@.", 1));
    if (!plain.starts_with("_Z")) return plain;
    const std::unique_ptr<char, void (*)(void*)> text(abi::__cxa_demangle(plain.c_str(), nullptr, nullptr, nullptr),
                                                      std::free);
    return text ? text.get() : plain;
}

// Of the brackets at the start of the text, with all that they hold.
std::size_t length_of_brackets(std::string_view text) {
    const char opening = text[0], closing = opening == '<' ? '>' : opening == '(' ? ')' : ']';
    std::size_t length = 1;
    for (int depth = 1; depth > 0 && length < text.size(); ++length)
        depth += (text[length] == opening) - (text[length] == closing);
    return length;
}

// Of "operator<<", "operator()" or "operator new" at the start of the text.
std::size_t length_of_operator(std::string_view text) {
    constexpr std::size_t word = std::string_view("operator").size();
    if (text.substr(word).starts_with("()")) return word + 2;
    return std::min(text[word] == ' ' ? text.find_first_of("(<") : text.find_first_not_of("+-*/%^&|~!=<>,[]", word),
                    text.size());
}

}  // namespace

std::string short_name(const std::string& symbol) {
    const std::string full = demangled(symbol);
    std::string name;
    for (std::string_view rest = full; !rest.empty();) {
        std::size_t length = 1;
        if (rest.starts_with("(anonymous namespace)::")) {
            length = rest.find("::") + 2;
        } else if (rest.starts_with("operator") && rest != "operator" && (name.empty() || name.ends_with(':'))) {
            length = length_of_operator(rest);
            name += rest.substr(0, length);
            length += rest.substr(length).starts_with(" <");
        } else if (rest[0] == '<' || rest[0] == '(' || rest[0] == '[') {
            length = length_of_brackets(rest);
            if (rest[0] == '<') name += "<>";
            for (const std::string_view qualifier : {" const", " volatile", " &&", " &"})
                if (rest[0] == '(' && rest.substr(length).starts_with(qualifier)) length += qualifier.size();
        } else if (rest[0] == ' ') {
            name.clear();  // that was the return type
        } else {
            name += rest[0];
        }
        rest.remove_prefix(length);
    }
    return name;
}

}  // namespace tern::stacks
