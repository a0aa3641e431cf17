#include "round.hpp"

#include <cinttypes>
#include <cstdio>

namespace soak {

bool Round::succeeded(int code) {
    if (code == MPI_SUCCESS) return true;
    if (class_of(code) != MPIX_ERR_REVOKED && class_of(code) != MPIX_ERR_PROC_FAILED) {
        char text[MPI_MAX_ERROR_STRING];
        int length = 0;
        MPI_Error_string(code, text, &length);
        expect(text, class_of(code), MPIX_ERR_PROC_FAILED);
    }
    has_failed = true;
    if (revokes) MPIX_Comm_revoke(comm);
    return false;
}

bool Round::knows_as_lost(int member) const {
    MPI_Group all, lost;
    MPI_Comm_group(comm, &all);
    MPIX_Comm_get_failed(comm, &lost);
    int place = MPI_UNDEFINED;
    MPI_Group_translate_ranks(all, 1, &member, lost, &place);
    MPI_Group_free(&all);
    MPI_Group_free(&lost);
    return place != MPI_UNDEFINED;
}

int class_of(int code) {
    int error_class = 0;
    MPI_Error_class(code, &error_class);
    return error_class;
}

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
