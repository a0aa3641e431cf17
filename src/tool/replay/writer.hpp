// Writes one file of a record through shared mappings, so the kernel has each entry as soon as it is stored.
#pragma once

#include <span>

#include "base/descriptor.hpp"
#include "tool/replay/format.hpp"

namespace tern::tool::replay {

class Writer {
public:
    // Throws if the file exists.
    Writer(std::string_view directory, Part part);

    // If the disk is full, these say so once and do nothing from then on. A record also ends at the first death or
    // revocation that the rank hears of, since no replay could time that.
    void append(Kind kind, Value value, std::span<const int> operands = {});
    void count_repeat() {
        if (!run_ || run_length_ == largest_value) return begin_run();
        store(*run_, seal(Kind::repeats, ++run_length_, length_ - 1));
    }

    // Gives back the room that is not used yet.
    void trim();

private:
    // The order of stores is what a kill leaves behind.
    static void store(Word& place, Word word) { std::atomic_ref(place).store(word, std::memory_order_release); }

    void begin_run();
    bool put(Kind kind, Value value);
    std::span<Word> map(Value first, Value words);
    void unmap_window();
    bool move_window();

    std::string path_;
    Descriptor file_;
    std::span<Word> header_;
    std::span<Word> window_;
    Value window_start_ = 0;
    Value length_ = header_words;
    Word* run_ = nullptr;  // the last word, if it counts repeats
    Value run_length_ = 0;
};

}  // namespace tern::tool::replay
