// A window over one kind of memory, used with fences, with atomics, or under locks.
#include "round.hpp"

namespace soak {
namespace {

void put_and_get(Round& round, MPI_Win window, const Word* own, int count) {
    const Word key = round.draw();
    const int distance = round.below(round.size);
    const int next = (round.rank + distance) % round.size, previous = (round.rank + round.size - distance) % round.size;
    Words out = payload(scramble(key + round.rank), count), back(count);
    round.succeeded(MPI_Win_fence(0, window));
    round.succeeded(MPI_Put(out.data(), count, MPI_UINT64_T, next, 0, count, MPI_UINT64_T, window));
    round.succeeded(MPI_Win_fence(0, window));
    if (!round.has_failed) expect_payload("put", own, scramble(key + previous), count);
    round.succeeded(MPI_Get(back.data(), count, MPI_UINT64_T, next, 0, count, MPI_UINT64_T, window));
    round.succeeded(MPI_Win_fence(MPI_MODE_NOSUCCEED, window));
    if (!round.has_failed) expect_payload("get", back.data(), scramble(key + round.rank), count);
}

void accumulate(Round& round, MPI_Win window, const Word* own, int count) {
    const Word key = round.draw();
    const int target = round.below(round.size), times = 1 + round.below(4);
    const Words out = payload(key, count);
    Word before = 0;
    round.succeeded(MPI_Win_lock_all(0, window));
    for (int time = 0; time < times; ++time) {
        round.succeeded(MPI_Fetch_and_op(out.data(), &before, MPI_UINT64_T, target, 0, MPI_SUM, window));
        round.succeeded(
            MPI_Accumulate(out.data(), count, MPI_UINT64_T, target, 0, count, MPI_UINT64_T, MPI_SUM, window));
        round.succeeded(MPI_Win_flush(target, window));
    }
    round.succeeded(MPI_Win_unlock_all(window));
    round.succeeded(MPI_Barrier(round.comm));
    for (int index = 0; index < count && round.rank == target && !round.has_failed; ++index)
        expect("sum", own[index], out[index] * times * round.size * (index == 0 ? 2 : 1));
}

// Each update reads a range, adds one and writes it back, so two holders at once would lose a count.
void update_under_locks(Round& round, MPI_Win window, const Word* own, int count) {
    const int target = round.below(round.size);
    Words expected(count);
    for (int updates = round.below(12 * round.size); updates > 0; --updates) {
        const int origin = round.below(round.size), first = round.below(count);
        const int length = 1 + round.length(8) % (count - first);
        const bool whole = round.one_in(5), reads_only = round.one_in(4);
        for (int index = first; index < first + length && !reads_only; ++index) ++expected[index];
        if (origin != round.rank) continue;

        const int type = reads_only ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE;
        Words words(length);
        round.succeeded(whole ? MPI_Win_lock(type, target, 0, window)
                              : MPIX_Win_lock_range(type, target, first, length, window));
        round.succeeded(MPI_Get(words.data(), length, MPI_UINT64_T, target, first, length, MPI_UINT64_T, window));
        round.succeeded(MPI_Win_flush(target, window));
        for (Word& word : words) ++word;
        if (!reads_only)
            round.succeeded(MPI_Put(words.data(), length, MPI_UINT64_T, target, first, length, MPI_UINT64_T, window));
        round.succeeded(whole ? MPI_Win_unlock(target, window) : MPIX_Win_unlock_range(target, first, length, window));
    }
    round.succeeded(MPI_Barrier(round.comm));
    for (int index = 0; index < count && round.rank == target && !round.has_failed; ++index)
        expect("update", own[index], expected[index]);
}

bool errors_return(const Round& round) {
    MPI_Errhandler handler;
    MPI_Comm_get_errhandler(round.comm, &handler);
    const bool returns = handler == MPI_ERRORS_RETURN;
    MPI_Errhandler_free(&handler);
    return returns;
}

}  // namespace

void use_window(Round& round) {
    enum class Memory { of_window, of_mpi, of_program };
    const auto memory = static_cast<Memory>(round.below(3));
    const int count = 1 + round.length(15);
    const MPI_Aint bytes = count * sizeof(Word);
    Words heap(memory == Memory::of_program ? count : 0);
    Word* own = heap.data();
    MPI_Win window;
    if (memory == Memory::of_mpi) MPI_Alloc_mem(bytes, MPI_INFO_NULL, &own);
    const bool is_made = round.succeeded(
        memory == Memory::of_window ? MPI_Win_allocate(bytes, sizeof(Word), MPI_INFO_NULL, round.comm, &own, &window)
                                    : MPI_Win_create(own, bytes, sizeof(Word), MPI_INFO_NULL, round.comm, &window));
    if (is_made && errors_return(round)) MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    int all_have_it = is_made;
    if (errors_return(round)) round.succeeded(MPIX_Comm_agree(round.comm, &all_have_it));

    constexpr decltype(&accumulate) uses[] = {put_and_get, accumulate, update_under_locks};
    for (int epochs = 1 + round.below(3); epochs > 0 && all_have_it; --epochs) {
        for (int index = 0; index < count; ++index) own[index] = 0;
        round.succeeded(MPI_Barrier(round.comm));
        uses[round.below(std::size(uses))](round, window, own, count);
    }
    if (is_made) round.succeeded(MPI_Win_free(&window));
    if (memory == Memory::of_mpi) MPI_Free_mem(own);
}

}  // namespace soak
