#include "round.hpp"

#include <cinttypes>
#include <cstdio>

namespace soak {

Words payload(Word key, int count) {
    Words words(count);
    for (int index = 0; index < count; ++index) words[index] = word_of(key, index);
    return words;
}

void expect(const char* what, Word found, Word expected) {
    if (found == expected) return;
    std::printf("wrong %s: %" PRIx64 " instead of %" PRIx64 "\n", what, found, expected);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

void expect_payload(const char* what, const Word* words, Word key, int count, int stride) {
    for (int index = 0; index < count; ++index) expect(what, words[index * stride], word_of(key, index));
}

}  // namespace soak
