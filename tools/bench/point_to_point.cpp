// Messages between pairs of ranks. All pairs run at once.
#include <thread>

#include "payload.hpp"

namespace bench {
namespace {

constexpr int window = 64;
constexpr int queue_length = 10000;
constexpr int thread_count = 2;
constexpr int trips_per_thread = 2000;
constexpr int messages_per_thread = 20000;

class PingPong : public Trial {
public:
    explicit PingPong(Size size, int tag = 0) : extent_(size), data_(size, 2), tag_(tag) {}

    void step(std::uint64_t round) override {
        for (const bool sending : {leads(), !leads()}) {
            if (partner_ == MPI_PROC_NULL) return;
            if (sending) {
                data_.stamp(0, round);
                MPI_Send(data_[0], extent_.count, extent_.type, partner_, tag_, MPI_COMM_WORLD);
            } else {
                MPI_Recv(data_[1], extent_.count, extent_.type, partner_, tag_, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
                data_.check(1, round);
            }
        }
    }

private:
    Extent extent_;
    Blocks data_;
    int tag_;
    int partner_ = partner();
};

class ThreadedPingPong : public Trial {
public:
    explicit ThreadedPingPong(Size size) {
        for (int tag = 0; tag < thread_count; ++tag) games_.push_back(std::make_unique<PingPong>(size, tag));
    }

    void step(std::uint64_t round) override {
        std::vector<std::jthread> threads;
        for (const auto& game : games_)
            threads.emplace_back([&game, round] {
                for (int trip = 0; trip < trips_per_thread; ++trip) game->step(round + trip);
            });
    }

private:
    std::vector<std::unique_ptr<PingPong>> games_;
};

enum class Posting { in_order, reversed };

// The leader sends many messages, and waits for word that they have arrived.
class Burst : public Trial {
public:
    Burst(Size size, int count, Posting posting)
        : extent_(size), data_(size, count), requests_(count), posting_(posting) {}

    void step(std::uint64_t round) override {
        if (partner_ == MPI_PROC_NULL) return;
        const int count = static_cast<int>(requests_.size());
        if (leads()) {
            if (posting_ == Posting::reversed) await_partner();
            for (int i = 0; i < count; ++i) {
                data_.stamp(i, round + i);
                MPI_Isend(data_[i], extent_.count, extent_.type, partner_, i + 1, MPI_COMM_WORLD, &requests_[i]);
            }
            MPI_Waitall(count, requests_.data(), MPI_STATUSES_IGNORE);
            await_partner();
        } else {
            for (int n = 0; n < count; ++n) {
                const int i = posting_ == Posting::reversed ? count - 1 - n : n;
                MPI_Irecv(data_[i], extent_.count, extent_.type, partner_, i + 1, MPI_COMM_WORLD, &requests_[i]);
            }
            if (posting_ == Posting::reversed) tell_partner();
            MPI_Waitall(count, requests_.data(), MPI_STATUSES_IGNORE);
            for (int i = 0; i < count; ++i) data_.check(i, round + i);
            tell_partner();
        }
    }

private:
    void tell_partner() const { MPI_Send(nullptr, 0, MPI_BYTE, partner_, 0, MPI_COMM_WORLD); }
    void await_partner() const { MPI_Recv(nullptr, 0, MPI_BYTE, partner_, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }

    Extent extent_;
    Blocks data_;
    std::vector<MPI_Request> requests_;
    Posting posting_;
    int partner_ = partner();
};

void pass_on(const void* out, void* in, int count, MPI_Datatype type, MPI_Comm comm = MPI_COMM_WORLD) {
    MPI_Sendrecv(out, count, type, (rank + 1) % ranks, 0, in, count, type, (rank + ranks - 1) % ranks, 0, comm,
                 MPI_STATUS_IGNORE);
}

class Ring : public Trial {
public:
    explicit Ring(Size size) : extent_(size), data_(size, 2) {}

    void step(std::uint64_t round) override {
        data_.stamp(0, round);
        pass_on(data_[0], data_[1], extent_.count, extent_.type);
        data_.check(1, round);
    }

private:
    Extent extent_;
    Blocks data_;
};

// Each thread has a ring on a communicator of its own.
class ThreadedRings : public Trial {
public:
    explicit ThreadedRings(Size size) : size_(size), extent_(size) {
        for (MPI_Comm& comm : comms_) MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    }
    ~ThreadedRings() override {
        for (MPI_Comm& comm : comms_) MPI_Comm_free(&comm);
    }

    void step(std::uint64_t round) override {
        std::vector<std::jthread> threads;
        for (MPI_Comm comm : comms_)
            threads.emplace_back([this, comm, round] {
                Blocks data(size_, 2);
                for (int message = 0; message < messages_per_thread; ++message) {
                    data.stamp(0, round + message);
                    pass_on(data[0], data[1], extent_.count, extent_.type, comm);
                    data.check(1, round + message);
                }
            });
    }

private:
    Size size_;
    Extent extent_;
    MPI_Comm comms_[thread_count]{};
};

enum class Shape { vector, subarray, indexed };
constexpr int spread = 8;  // doubles in memory for each one sent

// A ring in which `size` bytes of doubles are picked out of a larger array.
class Halo : public Trial {
public:
    Halo(Size size, Shape shape) : data_(size * spread, 2) {
        const int count = count_of_doubles(size * spread) / spread;
        if (shape == Shape::vector) {
            MPI_Type_vector(count, 1, spread - 3, MPI_DOUBLE, &type_);
        } else if (shape == Shape::subarray) {
            const int whole[] = {count / 8, 4, 2 * spread};
            const int face[] = {count / 8, 4, 2};
            const int corner[] = {0, 0, 0};
            MPI_Type_create_subarray(3, whole, face, corner, MPI_ORDER_C, MPI_DOUBLE, &type_);
        } else {
            make_indexed(count);
        }
        MPI_Type_commit(&type_);
        MPI_Aint first = 0;
        MPI_Aint extent = 0;
        MPI_Type_get_true_extent(type_, &first, &extent);
        last_ = extent / 8 - 1;
    }
    ~Halo() override { MPI_Type_free(&type_); }

    void step(std::uint64_t round) override {
        const auto value = static_cast<double>(round);
        data_.write<double>(0, [&](double* values) { values[0] = values[last_] = value; });
        pass_on(data_[0], data_[1], 1, type_);
        data_.read<double>(1, [&](const double* values) { return values[0] == value && values[last_] == value; });
    }

private:
    // Runs of one to three doubles, with irregular gaps.
    void make_indexed(int count) {
        std::vector<int> lengths;
        std::vector<int> starts;
        for (unsigned random = 1, at = 0; count > 0; count -= lengths.back()) {
            random = random * 1664525 + 1013904223;
            lengths.push_back(std::min<int>(count, 1 + (random >> 16) % 3));
            starts.push_back(static_cast<int>(at));
            at += lengths.back() + 1 + (random >> 24) % (spread - 1);
        }
        MPI_Type_indexed(static_cast<int>(lengths.size()), lengths.data(), starts.data(), MPI_DOUBLE, &type_);
    }

    Blocks data_;
    MPI_Datatype type_ = MPI_DATATYPE_NULL;
    Size last_ = 0;
};

}  // namespace

void add_point_to_point(Benchmarks& all) {
    const Sizes small{8, 1024};
    const Sizes halo{512, 1 << 20, 64};
    const auto burst = maker<Burst>(window, Posting::in_order);
    all.insert(all.end(),
               {{"latency", "half of a round trip", maker<PingPong>(), 2, {8, 4 << 20}, 2, Unit::microseconds, 2},
                {"bandwidth",
                 "one way, 64 messages at a time, for each pair",
                 burst,
                 window,
                 {},
                 2,
                 Unit::megabytes_per_second,
                 window},
                {"message-rate", "the same, in messages", burst, window, small, 2, Unit::million_per_second, window},
                {"matching",
                 "each of 10,000 messages that meet their receives in reverse order",
                 maker<Burst>(queue_length, Posting::reversed),
                 queue_length,
                 {8, 8},
                 2,
                 Unit::microseconds,
                 queue_length},
                {"ring", "MPI_Sendrecv to the next rank", maker<Ring>()},
                {"type-vector", "a ring of strided doubles", maker<Halo>(Shape::vector), 2 * spread, halo},
                {"type-subarray", "a ring of an array's face", maker<Halo>(Shape::subarray), 2 * spread, halo},
                {"type-indexed", "a ring of irregular runs", maker<Halo>(Shape::indexed), 2 * spread, halo},
                {"threads", "latency while two threads of each rank send", maker<ThreadedPingPong>(), 2 * thread_count,
                 small, 2, Unit::microseconds, 2 * trips_per_thread, true},
                {"thread-rate", "a rank's messages, from two threads with a ring each on their own communicators",
                 maker<ThreadedRings>(), 2 * thread_count, small, 1, Unit::million_per_second,
                 thread_count * messages_per_thread, true}});
}

}  // namespace bench
