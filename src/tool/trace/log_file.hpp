// Appends to a rank's event log through a window that moves along the file. A byte always follows the last event.
#pragma once

#include <algorithm>
#include <atomic>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"
#include "survey/event_log.hpp"

namespace tern::tool {

class LogFile {
public:
    // Throws if the file exists.
    LogFile(std::string path, const survey::event_log::Preamble& preamble);

    // If the disk is full, these say so once and do nothing from then on.
    [[gnu::always_inline]] void append(survey::event_log::Kind kind, auto... numbers) {
        if (make_room(longest_numbers)) finish(kind, put(next_ + 1, numbers...));
    }
    void append_with_text(survey::event_log::Kind kind, std::string_view text, auto... numbers) {
        if (make_room(longest_numbers + std::ssize(text)))
            finish(kind, std::copy(text.begin(), text.end(), put(next_ + 1, numbers..., text.size())));
    }

    Count window_size() const { return end_ - window_; }

private:
    static constexpr Count longest_numbers = 64;

    [[gnu::always_inline]] static char* put(char* at, auto... numbers) {
        static_assert(1 + 10 * sizeof...(numbers) <= longest_numbers);
        ((at = put_one(at, static_cast<std::uint64_t>(numbers))), ...);
        return at;
    }
    [[gnu::always_inline]] static char* put_one(char* at, std::uint64_t number) {
        for (; number > 127; number >>= 7) *at++ = static_cast<char>(number | 128);
        *at++ = static_cast<char>(number);
        return at;
    }

    [[gnu::always_inline]] void finish(survey::event_log::Kind kind, char* after) {
        std::atomic_signal_fence(std::memory_order_release);  // pairs with the reader of a killed rank's log
        *std::exchange(next_, after) = static_cast<char>(kind);
    }

    [[gnu::always_inline]] bool make_room(Count bytes) { return likely(end_ - next_ > bytes) || move_window(bytes); }
    bool move_window(Count room);

    std::string path_;
    Descriptor file_;
    Count window_offset_ = 0;
    char* window_ = nullptr;
    char* next_ = nullptr;
    char* end_ = nullptr;
};

}  // namespace tern::tool
