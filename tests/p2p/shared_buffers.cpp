// Messages out of memory that MPI allocated, which a receiver on the same machine copies for itself.
#include <cstring>

#include "payload.hpp"

using namespace test;

namespace {

class Allocated {
public:
    explicit Allocated(MPI_Aint bytes) { MPI_Alloc_mem(bytes, MPI_INFO_NULL, &data_); }
    explicit Allocated(const Bytes& content) : Allocated(std::ssize(content)) {
        std::memcpy(data_, content.data(), content.size());
    }
    Allocated(const Allocated&) = delete;
    ~Allocated() { MPI_Free_mem(data_); }
    unsigned char* data() const { return data_; }

private:
    unsigned char* data_ = nullptr;
};

constexpr int long_message = 200'000;

}  // namespace

TEST(AllocatedMemory, IsSentWholeFromAnyOffset) {
    for (const int length : {20'000, 70'001, 3'000'000}) {
        const Allocated out(payload(length + 3, rank));
        Bytes in(length), expected = payload(length + 3, previous_rank());
        MPI_Sendrecv(out.data() + 3, length, MPI_BYTE, next_rank(), 0, in.data(), length, MPI_BYTE, previous_rank(), 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        EXPECT_TRUE(std::equal(in.begin(), in.end(), expected.begin() + 3)) << length;
    }
}

// The machine's memory is mapped 32 MiB at a time.
TEST(AllocatedMemory, IsReducedAcrossAMappingsEnd) {
    constexpr int count = 9 << 20;
    const Allocated memory((count + 1) * sizeof(int));
    int* values = reinterpret_cast<int*>(memory.data()) + 1;
    std::iota(values, values + count, rank);
    MPI_Comm pair;
    MPI_Comm_split(MPI_COMM_WORLD, rank < 2 ? 0 : MPI_UNDEFINED, 0, &pair);
    if (pair == MPI_COMM_NULL) return;
    std::vector<int> in(rank == 0 ? count : 0);
    MPI_Reduce(values, in.data(), count, MPI_INT, MPI_MAX, 0, pair);
    EXPECT_TRUE(in == sequence(in.size(), std::min(size - 1, 1)));
    if (rank == 1) MPI_Send(values, count, MPI_INT, 0, 0, pair);
    if (rank == 0 && size > 1) {
        std::memset(in.data(), 0, count * sizeof(int));
        MPI_Recv(in.data(), count, MPI_INT, 1, 0, pair, MPI_STATUS_IGNORE);
        EXPECT_TRUE(in == sequence(count, 1));
    }
    MPI_Comm_free(&pair);
}

TEST(AllocatedMemory, IsScatteredByTheReceiversType) {
    const Allocated out(payload(long_message, rank));
    MPI_Datatype every_other;
    MPI_Type_vector(long_message, 1, 2, MPI_BYTE, &every_other);
    MPI_Type_commit(&every_other);
    Bytes in(2 * long_message), expected(in.size());
    MPI_Sendrecv(out.data(), long_message, MPI_BYTE, next_rank(), 0, in.data(), 1, every_other, previous_rank(), 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Type_free(&every_other);
    const Bytes sent = payload(long_message, previous_rank());
    for (std::size_t i = 0; i < sent.size(); ++i) expected[2 * i] = sent[i];
    EXPECT_TRUE(in == expected);
}

TEST(AllocatedMemory, IsTruncatedAtTheBuffersEnd) {
    const ReturnErrors returning;
    const Allocated out(payload(long_message, rank));
    for (const int room : {100, 100'000}) {
        Bytes in(long_message), expected = payload(room, previous_rank());
        EXPECT_ERROR(MPI_Sendrecv(out.data(), long_message, MPI_BYTE, next_rank(), 0, in.data(), room, MPI_BYTE,
                                  previous_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE),
                     MPI_ERR_TRUNCATE);
        expected.resize(long_message);
        EXPECT_TRUE(in == expected);
    }
}

TEST(AllocatedMemory, MayBeReplacedByTheSameCall) {
    const Allocated buffer(payload(long_message, rank));
    MPI_Sendrecv_replace(buffer.data(), long_message, MPI_BYTE, next_rank(), 0, previous_rank(), 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    EXPECT_EQ(std::memcmp(buffer.data(), payload(long_message, previous_rank()).data(), long_message), 0);
}
