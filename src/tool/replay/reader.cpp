#include "tool/replay/reader.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "launch/job.hpp"

namespace tern::tool::replay {
namespace {

using Words = std::span<const Word>;

void check_words(const std::string& path, Words words, Value first, Value end) {
    for (Value place = first; place < end; ++place)
        if (!is_sound(words[place], place))
            fail(ErrorClass::io, "{} is damaged at byte {}", path, place * sizeof(Word));
}

// Checks the header, and returns the words that it counts.
Words map_file(const std::string& path) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    struct stat facts {};
    if (!file || fstat(file.get(), &facts) != 0) fail_with_errno(ErrorClass::io, "cannot read " + path);
    const std::size_t count = facts.st_size / sizeof(Word);
    if (count < header_words) fail(ErrorClass::io, "{} is damaged: it has only {} bytes", path, facts.st_size);
    const void* mapping = mmap(nullptr, facts.st_size, PROT_READ, MAP_PRIVATE, file.get(), 0);
    if (mapping == MAP_FAILED) fail_with_errno(ErrorClass::io, "cannot map " + path);

    const Words words(static_cast<const Word*>(mapping), count);
    if (words[magic_at] != magic) fail(ErrorClass::io, "{} is damaged, or is no record of Tern's", path);
    if (words[version_at] != version)
        fail(ErrorClass::io, "{} has version {} of the format, but this Tern reads version {}", path, words[version_at],
             version);
    check_words(path, words, part_at, header_words);
    const std::size_t length = value_in(words[length_at]);
    if (length > count || length < header_words)
        fail(ErrorClass::io, "{} is damaged: it has {} bytes, but should have {}", path, facts.st_size,
             length * sizeof(Word));
    if (const Value size = value_in(words[size_at]); size != launch::job().size)
        fail(ErrorClass::io, "{} is from a job of size {}, but this job has size {}", path, size, launch::job().size);
    return words.first(length);
}

}  // namespace

Reader::Reader(std::string_view directory, Part part) {
    // Rank 0's file comes first, since it can tell a rank beyond the recorded ones why it has none. Hosts that share
    // no file system may lack it.
    const std::string first_path = path_of(directory, 0, Part::outcomes);
    const Words first = access(first_path.c_str(), F_OK) == 0 ? map_file(first_path) : Words();

    const std::string path = path_of(directory, launch::job().rank, part);
    const Words words = map_file(path);
    if (value_in(words[rank_at]) != launch::job().rank || value_in(words[part_at]) != static_cast<Value>(part))
        fail(ErrorClass::io, "{} was written under another name", path);
    if (!first.empty() && first[job_at] != words[job_at])
        fail(ErrorClass::io, "{} and {} are from different runs", first_path, path);
    check_words(path, words, header_words, std::ssize(words));
    rest_ = words.subspan(header_words);
}

std::optional<Entry> Reader::next() {
    if (repeats_left_ > 0) return Entry{Kind::repeats, repeats_left_--};
    if (rest_.empty()) return {};
    Entry entry{kind_in(rest_[0]), value_in(rest_[0])};
    for (rest_ = rest_.subspan(1); !rest_.empty() && kind_in(rest_[0]) == Kind::operand; rest_ = rest_.subspan(1))
        entry.operands.push_back(static_cast<int>(value_in(rest_[0])));
    if (entry.kind == Kind::repeats) repeats_left_ = entry.value - 1;
    return entry;
}

}  // namespace tern::tool::replay
