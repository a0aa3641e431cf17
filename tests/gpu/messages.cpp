// Every mode of sending and receiving, with buffers of every kind.
#include <thread>

#include "gpu/transfers.hpp"

using namespace test;

TEST(Messages, GoBetweenKindsOfMemory) {
    for (const int count : telling_counts)
        for (const Memory from : all_memories) {
            const Array out(from, values_of(rank, count));
            for (const Memory to : {Memory::host, Memory::device, from}) {
                const Array in(to, count, -1);
                pass_on(out, in);
                EXPECT_EQ(in.read(), values_of(previous_rank(), count));
            }
        }
}

TEST(Messages, WaitForLateReceivesAndFillOnlyTheirLength) {
    for (const int count : telling_counts)
        for (const auto send : {MPI_Isend, MPI_Issend})
            for (const int step : {0, 1}) {
                const int target = (rank + step) % size, source = (rank + size - step) % size;
                const Array out(Memory::device, values_of(rank, count)), in(Memory::device, count + 2, -1);
                MPI_Request request;
                MPI_Message message;
                MPI_Status status;
                send(out.data(), count, MPI_INT, target, 0, MPI_COMM_WORLD, &request);
                MPI_Mprobe(source, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
                MPI_Mrecv(in.data() + 1, count + 1, MPI_INT, &message, &status);
                MPI_Wait(&request, MPI_STATUS_IGNORE);
                int received = 0;
                MPI_Get_count(&status, MPI_INT, &received);
                EXPECT_EQ(received, count);
                std::vector<int> expected = values_of(source, count);
                expected.insert(expected.begin(), -1);
                expected.push_back(-1);
                EXPECT_EQ(in.read(), expected);
            }
}

TEST(Messages, GoToOneselfBetweenHostAndDevice) {
    for (const int count : telling_counts)
        for (const auto& [from, to] : {std::pair(Memory::host, Memory::device), {Memory::device, Memory::host}}) {
            const Array out(from, values_of(rank, count)), in(to, count, -1);
            MPI_Sendrecv(out.data(), count, MPI_INT, 0, 0, in.data(), count, MPI_INT, 0, 0, MPI_COMM_SELF,
                         MPI_STATUS_IGNORE);
            EXPECT_EQ(in.read(), values_of(rank, count));
        }
}

TEST(Messages, ComeFromTheLibrarysOwnMemory) {
    int* out = nullptr;
    MPI_Alloc_mem(long_count * sizeof(int), MPI_INFO_NULL, &out);
    std::ranges::copy(values_of(rank, long_count), out);
    const Array in(Memory::device, long_count, -1);
    pass_on(out, long_count, MPI_INT, in.data(), long_count, MPI_INT);
    EXPECT_EQ(in.read(), values_of(previous_rank(), long_count));
    MPI_Free_mem(out);
}

TEST(Messages, AreTruncatedWithinTheBuffer) {
    const ReturnErrors errors;
    for (const int count : telling_counts)
        for (const Memory from : {Memory::device, Memory::pooled}) {
            const Array out(from, values_of(rank, count)), in(Memory::device, count, -1);
            EXPECT_ERROR(pass_on(out.data(), count, MPI_INT, in.data(), count / 2, MPI_INT), MPI_ERR_TRUNCATE);
            std::vector<int> expected = values_of(previous_rank(), count / 2);
            expected.resize(count, -1);
            EXPECT_EQ(in.read(), expected);
        }
}

TEST(Messages, LeaveTheBufferFreeWhenBufferedOrReplaced) {
    const Array attached(Memory::device, long_count + MPI_BSEND_OVERHEAD, 0);
    for (const int count : telling_counts) {
        Array data(Memory::device, values_of(rank, count));
        MPI_Buffer_attach(attached.data(), static_cast<int>(attached.size() * sizeof(int)));
        MPI_Bsend(data.data(), count, MPI_INT, next_rank(), 0, MPI_COMM_WORLD);
        data.write(std::vector(count, -1));
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Recv(data.data(), count, MPI_INT, previous_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        EXPECT_EQ(data.read(), values_of(previous_rank(), count));
        void* address = nullptr;
        int bytes = 0;
        MPI_Buffer_detach(&address, &bytes);

        MPI_Sendrecv_replace(data.data(), count, MPI_INT, previous_rank(), 0, next_rank(), 0, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
        EXPECT_EQ(data.read(), values_of(rank, count));
    }
}

TEST(Messages, TakeNewDataAtEachStart) {
    for (const int count : telling_counts) {
        Array out(Memory::device, count, 0), in(Memory::device, count, -1);
        MPI_Request requests[2];
        MPI_Recv_init(in.data(), count, MPI_INT, previous_rank(), 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Send_init(out.data(), count, MPI_INT, next_rank(), 0, MPI_COMM_WORLD, &requests[1]);
        for (int round = 0; round < 2; ++round) {
            out.write(values_of(rank + round, count));
            MPI_Startall(2, requests);
            MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
            EXPECT_EQ(in.read(), values_of(previous_rank() + round, count));
        }
        for (MPI_Request& request : requests) MPI_Request_free(&request);
    }
}

// With items of three ints, the sender's partitions end inside the receiver's items.
TEST(Messages, ArriveInPartitions) {
    for (const int each : {4, 40'000})
        for (const int item_ints : {1, 3}) {
            MPI_Datatype item;
            MPI_Type_contiguous(item_ints, MPI_INT, &item);
            MPI_Type_commit(&item);
            const Array out(Memory::device, values_of(rank, 3 * each)), in(Memory::device, 3 * each, -1);
            MPI_Request requests[2];
            MPI_Precv_init(in.data(), 2, 3 * each / 2 / item_ints, item, previous_rank(), 0, MPI_COMM_WORLD,
                           MPI_INFO_NULL, &requests[0]);
            MPI_Psend_init(out.data(), 3, each, MPI_INT, next_rank(), 0, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[1]);
            MPI_Startall(2, requests);
            MPI_Pready_range(1, 2, requests[1]);
            for (int arrived = 0; !arrived;) MPI_Parrived(requests[0], 1, &arrived);
            EXPECT_EQ(in.read().back(), values_of(previous_rank(), 3 * each).back());
            MPI_Pready(0, requests[1]);
            MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
            EXPECT_EQ(in.read(), values_of(previous_rank(), 3 * each));
            for (MPI_Request& request : requests) MPI_Request_free(&request);
            MPI_Type_free(&item);
        }
}

TEST(Messages, CanBeCancelled) {
    const Array data(Memory::device, long_count, 7);
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Isend(data.data(), long_count, MPI_INT, next_rank(), 1, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(data.data(), 1, MPI_INT, previous_rank(), 2, MPI_COMM_WORLD, &requests[1]);
    for (MPI_Request& request : requests) MPI_Cancel(&request);
    MPI_Waitall(2, requests, statuses);
    for (const MPI_Status& status : statuses) {
        int cancelled = 0;
        MPI_Test_cancelled(&status, &cancelled);
        EXPECT_TRUE(cancelled);
    }
}

// Rank 0 stays out of MPI until rank 1's data has shown up, so its progress thread must send and receive.
TEST(Messages, MoveWhileTheProgramComputes) {
    NEEDS_RANKS(2);
    for (const Memory memory : {Memory::device, Memory::pooled, Memory::mapped}) {
        const Array out(memory, values_of(rank, long_count)), in(memory, long_count, -1);
        if (rank == 0) {
            MPI_Request requests[2];
            MPI_Isend(out.data(), long_count, MPI_INT, 1, 0, MPI_COMM_WORLD, &requests[0]);
            MPI_Irecv(in.data(), long_count, MPI_INT, 1, 0, MPI_COMM_WORLD, &requests[1]);
            while (in.read().back() == -1) std::this_thread::sleep_for(std::chrono::milliseconds(1));
            MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
            EXPECT_EQ(in.read(), values_of(0, long_count));
        } else if (rank == 1) {
            MPI_Recv(in.data(), long_count, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            MPI_Send(in.data(), long_count, MPI_INT, 0, 0, MPI_COMM_WORLD);
        }
    }
}

// There are more threads than shards, and no thread has a context.
TEST(Messages, GoFromManyThreadsWithNoContext) {
    constexpr int threads = 9, each = 70'001;
    for (const Memory memory : {Memory::device, Memory::pooled}) {
        const Array out(memory, values_of(rank, threads * each)), in(memory, threads * each, -1);
        std::vector<MPI_Comm> comms(threads);
        for (MPI_Comm& comm : comms) MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        std::vector<std::thread> workers;
        workers.reserve(threads);
        for (int i = 0; i < threads; ++i)
            workers.emplace_back([&, i] {
                MPI_Sendrecv(out.data() + i * each, each, MPI_INT, next_rank(), 0, in.data() + i * each, each, MPI_INT,
                             previous_rank(), 0, comms[i], MPI_STATUS_IGNORE);
                void* context = &context;
                driver("cuCtxGetCurrent", &context);
                EXPECT_EQ(context, nullptr);
            });
        for (std::thread& worker : workers) worker.join();
        EXPECT_EQ(in.read(), values_of(previous_rank(), threads * each));
        for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
    }
}

// Each receive takes pinned buffers with the first piece, which comes with the announcement.
TEST(Messages, OutnumberThePinnedBuffers) {
    constexpr int messages = 40, each = 17'001;
    for (const Memory from : {Memory::host, Memory::pooled}) {
        const Array out(from, values_of(rank, messages * each)), in(Memory::device, messages * each, -1);
        std::vector<MPI_Request> requests(2 * messages);
        for (int i = 0; i < messages; ++i)
            MPI_Isend(out.data() + i * each, each, MPI_INT, next_rank(), i, MPI_COMM_WORLD, &requests[i]);
        MPI_Probe(previous_rank(), messages - 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < messages; ++i)
            MPI_Irecv(in.data() + i * each, each, MPI_INT, previous_rank(), i, MPI_COMM_WORLD, &requests[messages + i]);
        MPI_Waitall(2 * messages, requests.data(), MPI_STATUSES_IGNORE);
        EXPECT_EQ(in.read(), values_of(previous_rank(), messages * each));
    }
    if (has_stand_in()) {
        EXPECT_LE(counted("pinned_bytes"), 16 << 20);
    }
}

TEST(Messages, UseOnlyTheirOwnStreamsAndPinnedMemory) {
    NEEDS_STAND_IN();
    for (const Memory memory : {Memory::device, Memory::managed, Memory::mapped})
        for (const int count : telling_counts) {
            const Array out(memory, values_of(rank, count)), in(memory, count, -1);
            const Growth forbidden[] = {Growth("device_waits"), Growth("legacy_stream_uses"), Growth("pageable_copies"),
                                        Growth("contexts_made")};
            pass_on(out, in);
            for (const Growth& growth : forbidden) EXPECT_EQ(growth(), 0);
        }
}

TEST(Messages, AskTheDriverOnceAboutAHostBuffer) {
    NEEDS_STAND_IN();
    const Array pinned(Memory::pinned, 2, 0);
    const Growth calls("calls");
    MPI_Send(pinned.data(), 2, MPI_INT, 0, 0, MPI_COMM_SELF);
    EXPECT_EQ(calls(), 1);
    static int in_static_data[2];
    MPI_Recv(in_static_data, 2, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    EXPECT_EQ(calls(), 1);
}
