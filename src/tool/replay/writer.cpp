#include "tool/replay/writer.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "base/error.hpp"
#include "launch/client.hpp"
#include "p2p/trouble.hpp"

namespace tern::tool::replay {
namespace {

// A multiple of any page size.
constexpr Value least_window_words = 64_KiB / sizeof(Word);
constexpr Value most_window_words = 1_MiB / sizeof(Word);

}  // namespace

Writer::Writer(std::string_view directory, Part part)
    : path_(path_of(directory, launch::job().rank, part)),
      file_(open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
    if (!file_) fail_with_errno(ErrorClass::io, "cannot create " + path_);
    header_ = map(0, header_words);
    header_[magic_at] = magic;
    header_[version_at] = version;
    const auto set = [&](HeaderField field, Value value) { store(header_[field], seal(Kind::operand, value, field)); };
    set(part_at, static_cast<Value>(part));
    set(job_at, launch::job().id);
    set(size_at, launch::job().size);
    set(rank_at, launch::job().rank);
    set(length_at, length_);
}

void Writer::append(Kind kind, Value value, std::span<const int> operands) {
    run_ = nullptr;
    if (has_seen_trouble() || !put(kind, value)) return;
    for (const int operand : operands)
        if (!put(Kind::operand, operand)) return;
    store(header_[length_at], seal(Kind::operand, length_, length_at));
}

void Writer::begin_run() {
    append(Kind::repeats, run_length_ = 1);
    if (file_ && !has_seen_trouble()) run_ = &window_[length_ - 1 - window_start_];
}

bool Writer::put(Kind kind, Value value) {
    if (length_ >= window_start_ + std::ssize(window_) && !move_window()) return false;
    window_[length_ - window_start_] = seal(kind, value, length_);
    ++length_;
    return true;
}

// Space that is taken beforehand cannot run out under a store, which would be a bus error.
std::span<Word> Writer::map(Value first, Value words) {
    constexpr off_t word_size = sizeof(Word);
    errno = posix_fallocate(file_.get(), first * word_size, words * word_size);
    if (errno != 0) fail_with_errno(ErrorClass::io, "cannot extend " + path_);
    void* mapping =
        mmap(nullptr, words * word_size, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), first * word_size);
    if (mapping == MAP_FAILED) fail_with_errno(ErrorClass::io, "cannot map " + path_);
    return {static_cast<Word*>(mapping), static_cast<std::size_t>(words)};
}

void Writer::unmap_window() {
    if (!window_.empty()) munmap(window_.data(), window_.size_bytes());
    window_ = {};
    run_ = nullptr;
}

[[gnu::noinline]] bool Writer::move_window() {
    if (!file_) return false;
    const ErrnoKeeper keeper;
    unmap_window();
    window_start_ = length_ - length_ % least_window_words;
    try {
        window_ = map(window_start_, std::clamp(window_start_, least_window_words, most_window_words));
    } catch (const Error& error) {
        launch::print_message(fmt::format("tern: rank {}: the record stops here, and the job goes on: {}",
                                          launch::job().rank, error.what()));
        file_ = {};
    }
    return !window_.empty();
}

void Writer::trim() {
    unmap_window();
    // Readers ignore what follows the entries, so a failure does no harm.
    if (file_) std::ignore = ftruncate(file_.get(), length_ * static_cast<off_t>(sizeof(Word)));
}

}  // namespace tern::tool::replay
