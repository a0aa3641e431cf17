// A parser under test. It may refuse its input with an Error; anything else that goes wrong is a finding.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tern::fuzz {

using Inputs = std::vector<std::string>;

struct Target {
    std::string_view name;
    void (*parse)(std::string_view input);
    Inputs (*seeds)();  // none of which may throw
};

extern const Target command_line, host_file, elf_file, launcher_message, pmi_line, frame, packets, datatype;

inline void require(bool condition, const char* fault) {
    if (condition) return;
    std::fprintf(stderr, "fuzz: %s\n", fault);
    std::abort();
}

inline std::span<const std::byte> bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

inline std::string text_of(std::span<const std::byte> bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace tern::fuzz
