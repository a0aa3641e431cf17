#include <algorithm>
#include <climits>
#include <list>

#include "p2p/payload.hpp"

namespace test {
namespace {

struct Pattern {
    int comm;
    int source;
    int tag;
    int id;

    bool accepts(const Pattern& message) const {
        return comm == message.comm && (source == MPI_ANY_SOURCE || source == message.source) &&
               (tag == MPI_ANY_TAG || tag == message.tag);
    }
};

// Removes the oldest entry that satisfies the test, and gives its id or -1.
template <class Test>
int take_oldest(std::list<Pattern>& queue, Test test) {
    const auto found = std::find_if(queue.begin(), queue.end(), test);
    if (found == queue.end()) return -1;
    const int id = found->id;
    queue.erase(found);
    return id;
}

// Messages to one's own rank arrive in a known order, so two plain lists predict every match.
TEST(Matching, AgreesWithTwoLists) {
    constexpr int steps = 1500;
    MPI_Comm comms[3];
    for (MPI_Comm& comm : comms) MPI_Comm_dup(MPI_COMM_SELF, &comm);
    Random random(rank);
    std::list<Pattern> posted;
    std::list<Pattern> unexpected;
    std::vector<int> got(steps, -1);
    std::vector<int> predicted(steps, -1);
    std::vector<MPI_Request> requests(steps, MPI_REQUEST_NULL);

    for (int id = 0; id < steps; ++id) {
        Pattern drawn{random.between(0, 1), 0, random.between(0, 30), id};
        const bool sending_phase = id / 150 % 2 == 0;
        if (sending_phase != random.one_in(6)) {
            MPI_Send(&id, 1, MPI_INT, 0, drawn.tag, comms[drawn.comm]);
            const int receive = take_oldest(posted, [&](const Pattern& entry) { return entry.accepts(drawn); });
            receive < 0 ? unexpected.push_back(drawn) : void(predicted[receive] = id);
        } else {
            if (random.one_in(4)) drawn.source = MPI_ANY_SOURCE;
            if (random.one_in(12)) drawn.tag = MPI_ANY_TAG;
            MPI_Irecv(&got[id], 1, MPI_INT, drawn.source, drawn.tag, comms[drawn.comm], &requests[id]);
            predicted[id] = take_oldest(unexpected, [&](const Pattern& entry) { return drawn.accepts(entry); });
            if (predicted[id] < 0) posted.push_back(drawn);
        }
        if (random.one_in(20))  // lets everything sent so far arrive
            MPI_Sendrecv(nullptr, 0, MPI_INT, 0, 0, nullptr, 0, MPI_INT, 0, 0, comms[2], MPI_STATUS_IGNORE);
    }
    MPI_Sendrecv(nullptr, 0, MPI_INT, 0, 0, nullptr, 0, MPI_INT, 0, 0, comms[2], MPI_STATUS_IGNORE);
    for (const Pattern& unmatched : posted) MPI_Cancel(&requests[unmatched.id]);
    MPI_Waitall(steps, requests.data(), MPI_STATUSES_IGNORE);
    EXPECT_EQ(got, predicted);
    for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
}

// All ranks draw the same plan. Wildcard receives must see each sender's messages whole and in order.
TEST(Matching, RandomTrafficKeepsItsOrder) {
    struct Planned {
        int from, to, length, id;
        bool synchronous;
    };
    Random random(11);
    for (int round = 0; round < 4; ++round) {
        std::list<Bytes> buffers;
        std::vector<MPI_Request> sends;
        std::vector<std::list<Planned>> due(size);
        int due_count = 0;
        for (int id = 0; id < 200 * size; ++id) {
            const int longest = random.one_in(30) ? 60000 : random.one_in(4) ? 2000 : 40;
            const Planned message{random.between(0, size - 1), random.between(0, size - 1), random.between(0, longest),
                                  id, random.one_in(10)};
            if (message.to == rank) due[message.from].push_back(message), ++due_count;
            if (message.from != rank) continue;
            const Bytes& out = buffers.emplace_back(payload(message.length, id));
            (message.synchronous ? MPI_Issend : MPI_Isend)(out.data(), message.length, MPI_BYTE, message.to, id,
                                                           MPI_COMM_WORLD, &sends.emplace_back());
        }
        for (Bytes in(60000); due_count > 0; --due_count) {
            MPI_Status status;
            MPI_Recv(in.data(), 60000, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
            const Planned expected = due[status.MPI_SOURCE].front();
            due[status.MPI_SOURCE].pop_front();
            ASSERT_EQ(status.MPI_TAG, expected.id);
            ASSERT_TRUE(Bytes(in.begin(), in.begin() + byte_count(status)) == payload(expected.length, expected.id));
        }
        MPI_Waitall(static_cast<int>(sends.size()), sends.data(), MPI_STATUSES_IGNORE);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

TEST(Matching, LongQueuesInReverse) {
    constexpr int count = 20000;
    const std::vector<int> values = sequence(count);
    for (const bool receives_first : {true, false}) {
        std::vector<int> in(count, -1);
        std::vector<MPI_Request> requests(2 * count);
        for (const bool receiving : {receives_first, !receives_first}) {
            for (int i = 0; i < count; ++i) {
                const int last = count - 1 - i;
                receiving ? MPI_Irecv(&in[i], 1, MPI_INT, previous_rank(), INT_MAX - i, MPI_COMM_WORLD, &requests[i])
                          : MPI_Isend(&values[last], 1, MPI_INT, next_rank(), INT_MAX - last, MPI_COMM_WORLD,
                                      &requests[count + i]);
            }
            MPI_Barrier(MPI_COMM_WORLD);
        }
        MPI_Waitall(2 * count, requests.data(), MPI_STATUSES_IGNORE);
        EXPECT_TRUE(in == values);
    }
}

// 80 MiB are more than a receiver keeps. It must still see the barrier, and be able to take the last message first.
TEST(Matching, AFloodedReceiverHoldsSendsBack) {
    constexpr int count = 5000;
    constexpr int length = 16384;
    const Bytes out = payload(length, 1);
    std::vector<MPI_Request> sends(rank == 0 ? count : 0);
    for (int i = 0; i < static_cast<int>(sends.size()); ++i)
        MPI_Isend(out.data(), length, MPI_BYTE, size - 1, i, MPI_COMM_WORLD, &sends[i]);
    if (rank == size - 1) MPI_Probe(0, count - 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        int done = 1;
        MPI_Test(&sends.back(), &done, MPI_STATUS_IGNORE);
        EXPECT_FALSE(done);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    Bytes in(length);
    for (int i = count - 1; rank == size - 1 && i >= 0; --i) {
        in.front() = in.back() = 0;
        MPI_Recv(in.data(), length, MPI_BYTE, 0, i, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        ASSERT_TRUE(in == out);
    }
    MPI_Waitall(static_cast<int>(sends.size()), sends.data(), MPI_STATUSES_IGNORE);

    MPI_Barrier(MPI_COMM_WORLD);  // now there is room again
    if (rank == 0) MPI_Send(out.data(), length, MPI_BYTE, size - 1, 0, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == size - 1) MPI_Recv(in.data(), length, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

TEST(Matching, StrayMessagesNeverReachALaterCommunicator) {
    for (int round = 0; round < 3; ++round) {
        MPI_Comm comm;
        int found = 1;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &found, MPI_STATUS_IGNORE);
        EXPECT_FALSE(found);
        MPI_Barrier(comm);
        MPI_Send(&rank, 1, MPI_INT, next_rank(), 0, comm);
        MPI_Comm_free(&comm);
    }
}

TEST(Matching, ProbesLeaveTheMessageAndMatchedProbesTakeIt) {
    int form = 0;
    for (const int length : message_sizes) {
        const Bytes out = payload(length, rank);
        Bytes in(length);
        MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
        MPI_Status status;
        MPI_Message message;
        int found = 0;
        MPI_Isend(out.data(), length, MPI_BYTE, next_rank(), length, MPI_COMM_WORLD, &requests[0]);
        while (!found) MPI_Iprobe(MPI_ANY_SOURCE, length, MPI_COMM_WORLD, &found, &status);
        EXPECT_EQ(status.MPI_SOURCE, previous_rank());
        MPI_Probe(previous_rank(), MPI_ANY_TAG, MPI_COMM_WORLD, &status);
        EXPECT_EQ(status.MPI_TAG, length);
        MPI_Improbe(previous_rank(), length, MPI_COMM_WORLD, &found, &message, &status);
        EXPECT_EQ(byte_count(status), length);
        MPI_Message none;
        MPI_Improbe(previous_rank(), length, MPI_COMM_WORLD, &found, &none, &status);
        EXPECT_FALSE(found);
        switch (form++ % 4) {
            case 0: MPI_Mrecv(in.data(), length, MPI_BYTE, &message, MPI_STATUS_IGNORE); break;
            case 1: MPI_Mrecv_c(in.data(), length, MPI_BYTE, &message, MPI_STATUS_IGNORE); break;
            case 2: MPI_Imrecv(in.data(), length, MPI_BYTE, &message, &requests[1]); break;
            default: MPI_Imrecv_c(in.data(), length, MPI_BYTE, &message, &requests[1]);
        }
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        EXPECT_EQ(message, MPI_MESSAGE_NULL);
        EXPECT_TRUE(in == payload(length, previous_rank()));
    }
}

}  // namespace
}  // namespace test
