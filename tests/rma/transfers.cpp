#include "rma/window.hpp"
#include "support/type_model.hpp"

namespace test {
namespace {

FOR_EACH_KIND(Transfers);

TEST_P(Transfers, AnySizeArrivesBetweenFences) {
    const Window<int> window(GetParam(), 40'001);
    for (const int count : {0, 1, 3, 9, 4084, 4085, 40'000}) {
        const std::vector<int> out = sequence(count, count + rank);
        std::vector<int> back(count);
        MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
        MPI_Put(out.data(), count, MPI_INT, next_rank(), window.at(next_rank(), 1), count, MPI_INT, window);
        MPI_Win_fence(0, window);
        MPI_Get_c(back.data(), count, MPI_INT, next_rank(), window.at(next_rank(), 1), count, MPI_INT, window);
        MPI_Win_fence(MPI_MODE_NOSUCCEED | MPI_MODE_NOPUT | MPI_MODE_NOSTORE, window);
        EXPECT_EQ(std::vector(window.data + 1, window.data + 1 + count), sequence(count, count + previous_rank()));
        EXPECT_EQ(window.data[0], 0);
        EXPECT_EQ(back, out);
    }
}

// More types than a target caches, each used twice.
TEST_P(Transfers, RandomTypesMatchTheModel) {
    RandomTypes types(11, RandomTypes::Shape::ascending);
    std::vector<ModelledType> drawn;
    MPI_Aint room = 1;
    for (int i = 0; i < 20; ++i)
        room = std::max(room, drawn.emplace_back(types.draw(2)).map.times(2).true_bounds().upper);
    const Window<char> window(GetParam(), room);
    for (const auto& [type, one] : drawn) {
        const TypeMap map = one.times(2);
        const std::vector<MPI_Aint> offsets = map.byte_offsets();
        Memory source(map, rank);
        std::vector<char> packed(offsets.size());
        std::memset(window.data, 0, room);
        MPI_Win_fence(0, window);
        MPI_Put(source.address(), 2, type, next_rank(), window.at(next_rank(), 0), 2, type, window);
        MPI_Win_fence(0, window);
        MPI_Get(packed.data(), map.size(), MPI_BYTE, next_rank(), window.at(next_rank(), 0), 2, type, window);
        MPI_Win_fence(0, window);

        std::vector<char> expected(room);
        Memory previous(map, previous_rank());
        for (const MPI_Aint offset : offsets) expected[offset] = previous.address()[offset];
        EXPECT_EQ(std::vector(window.data, window.data + room), expected);
        EXPECT_EQ(packed, source.gather(offsets));
    }
}

TEST_P(Transfers, ALongDescriptionTravels) {
    constexpr int blocks = 5000;
    std::vector<int> starts(blocks);
    for (int i = 0; i < blocks; ++i) starts[i] = 4 * i + i * i % 7 % 3;
    const Type scattered(MPI_Type_create_indexed_block, blocks, 1, starts.data(), MPI_DOUBLE);
    const Window<double> window(GetParam(), 4 * blocks);
    const std::vector<double> out = sequence<double>(blocks, 1);
    MPI_Win_fence(0, window);
    MPI_Put_c(out.data(), blocks, MPI_DOUBLE, next_rank(), window.at(next_rank(), 0), 1, scattered, window);
    MPI_Win_fence(0, window);
    std::vector<double> expected(4 * blocks);
    for (int i = 0; i < blocks; ++i) expected[starts[i]] = out[i];
    EXPECT_EQ(std::vector(window.data, window.data + 4 * blocks), expected);
}

TEST_P(Transfers, AShortOriginFillsTheStartOfItsTarget) {
    const Window<int> window(GetParam(), 8);
    const Type alternate(MPI_Type_vector, 4, 1, 2, MPI_INT);
    const int out[] = {5, 6};
    MPI_Win_fence(0, window);
    MPI_Put(out, 2, MPI_INT, next_rank(), window.at(next_rank(), 0), 1, alternate, window);
    MPI_Put(out, 1, MPI_INT, next_rank(), window.at(next_rank(), 7), 1, MPI_INT, window);
    MPI_Put(out, 2, MPI_INT, MPI_PROC_NULL, 1000, 2, MPI_INT, window);
    MPI_Win_fence(0, window);
    EXPECT_EQ(std::vector(window.data, window.data + 8), (std::vector{5, 0, 6, 0, 0, 0, 0, 5}));
}

TEST(LargeCountForms, WorkLikeTheOthers) {
    int own = 0, five = 5, before = -1, after = -1;
    MPI_Win window;
    MPI_Request requests[2];
    MPI_Win_create_c(&own, sizeof own, sizeof own, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next_rank(), 0, window);
    MPI_Raccumulate_c(&five, 1, MPI_INT, next_rank(), 0, 1, MPI_INT, MPI_SUM, window, requests);
    MPI_Rget_accumulate_c(&five, 1, MPI_INT, &before, 1, MPI_INT, next_rank(), 0, 1, MPI_INT, MPI_SUM, window,
                          requests + 1);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Win_flush(next_rank(), window);
    MPI_Rget_c(&after, 1, MPI_INT, next_rank(), 0, 1, MPI_INT, window, requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    MPI_Win_unlock(next_rank(), window);
    MPI_Win_free(&window);
    EXPECT_EQ((std::vector{before, after, own}), (std::vector{5, 10, 10}));
}

TEST_P(Transfers, RequestsCompleteAtTheOrigin) {
    constexpr int count = 9000;
    const Window<int> window(GetParam(), count);
    const int target = next_rank();
    const MPI_Aint at = window.at(target, 0);
    std::vector<int> out = sequence(count), fetched(count), back(count);
    MPI_Request requests[3];
    MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window);
    MPI_Rput(out.data(), count, MPI_INT, target, at, count, MPI_INT, window, requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    out.assign(count, 1);
    MPI_Win_flush(target, window);
    MPI_Raccumulate(out.data(), count, MPI_INT, target, at, count, MPI_INT, MPI_SUM, window, requests);
    MPI_Rget_accumulate(out.data(), count, MPI_INT, fetched.data(), count, MPI_INT, target, at, count, MPI_INT, MPI_SUM,
                        window, requests + 1);
    MPI_Rput_c(out.data(), 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, window, requests + 2);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    EXPECT_EQ(fetched, sequence(count, 1));
    MPI_Win_flush_all(window);
    MPI_Rget(back.data(), count, MPI_INT, target, at, count, MPI_INT, window, requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    EXPECT_EQ(back, sequence(count, 2));
    MPI_Win_unlock(target, window);
}

TEST_P(Transfers, AFloodOfSmallOnesArrives) {
    constexpr int count = 1000;
    const Window<int> window(GetParam(), count);
    std::vector<int> back(count);
    MPI_Win_lock_all(0, window);
    for (int i = 0; i < count; ++i) {
        MPI_Put(&i, 1, MPI_INT, next_rank(), window.at(next_rank(), i), 1, MPI_INT, window);
        i % 2 ? MPI_Win_flush_local(next_rank(), window) : MPI_Win_flush_local_all(window);
    }
    MPI_Win_flush(next_rank(), window);
    for (int i = 0; i < count; ++i)
        MPI_Get(&back[i], 1, MPI_INT, next_rank(), window.at(next_rank(), i), 1, MPI_INT, window);
    MPI_Win_unlock_all(window);
    EXPECT_EQ(back, sequence(count));
}

TEST_P(Transfers, NeighboursPostAndStart) {
    const Window<int> window(GetParam(), 1);
    const Ranks origin({previous_rank()}), target({next_rank()});
    for (int round = 1; round <= 6; ++round) {
        const int assertion = round == 3 ? MPI_MODE_NOCHECK : 0;
        *window.data = -1;
        MPI_Win_post(origin, assertion, window);
        if (assertion) MPI_Barrier(MPI_COMM_WORLD);
        MPI_Win_start(target, assertion, window);
        if (round != 4) MPI_Put(&round, 1, MPI_INT, next_rank(), window.at(next_rank(), 0), 1, MPI_INT, window);
        MPI_Win_complete(window);
        if (round % 2) MPI_Win_wait(window);
        for (int done = round % 2; !done;) MPI_Win_test(window, &done);
        EXPECT_EQ(*window.data, round == 4 ? -1 : round);
    }
    MPI_Win_post(MPI_GROUP_EMPTY, 0, window);
    MPI_Win_start(MPI_GROUP_EMPTY, 0, window);
    MPI_Win_complete(window);
    MPI_Win_wait(window);
}

}  // namespace
}  // namespace test
