// Appends to a rank's event log through a window that moves along the file.
#pragma once

#include <cstring>
#include <span>
#include <string>

#include "base/descriptor.hpp"
#include "survey/event_log.hpp"

namespace tern::tool {

class LogFile {
public:
    // Throws if the file exists.
    explicit LogFile(std::string path);

    // If the disk is full, these say so once and do nothing from then on.
    template <class Unit>
    void append(const Unit& value) {
        static_assert(sizeof value == survey::event_log::unit);
        if (next_ == end_ && !move_window()) [[unlikely]]
            return;
        std::memcpy(next_, &value, sizeof value);
        next_ += sizeof value;
    }
    void append_padded(std::span<const std::byte> bytes);

    Count window_size() const { return window_size_; }

private:
    bool move_window();

    std::string path_;
    Descriptor file_;
    Count length_ = 0;
    Count window_size_ = 0;
    std::byte* next_ = nullptr;
    std::byte* end_ = nullptr;
};

}  // namespace tern::tool
