// Every kind of operation on a communicator, in tables, so that each kind of trouble can meet them all.
#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "survival/trial.hpp"

namespace test {

struct Operation {
    std::string name;
    std::function<int(MPI_Comm)> blocking;
    std::function<int(MPI_Comm, MPI_Request*)> nonblocking, persistent;
    bool needs_absentee = true;  // or else it may succeed without that rank
};

// clang-format off
#define OPERATION(Name, name, ...)                                                          \
    #Name,                                                                                  \
    [=](MPI_Comm comm) { return MPI_##Name(__VA_ARGS__); },                                 \
    [=](MPI_Comm comm, MPI_Request* request) { return MPI_I##name(__VA_ARGS__, request); }, \
    [=](MPI_Comm comm, MPI_Request* request)
// clang-format on
#define COLLECTIVE(Name, name, ...) \
    OPERATION(Name, name, __VA_ARGS__) { return MPI_##Name##_init(__VA_ARGS__, MPI_INFO_NULL, request); }
#define SEND(Name, name, ...) \
    OPERATION(Name, name, __VA_ARGS__) { return MPI_##Name##_init(__VA_ARGS__, request); }

// Operations that involve one rank, the absentee. It owns their buffers.
class Operations {
public:
    explicit Operations(int absentee) : absentee_(absentee) {}

    std::vector<Operation> collectives(int count) {
        const int root = absentee_, other = (absentee_ + 1) % size;
        const int *counts = keep(std::vector(size, count)), *in = room(count * size);
        int* places = room(size);
        for (int each = 0; each < size; ++each) places[each] = each * count;
        const auto out = [=, this] { return room(count * size); };
        const bool follows = rank > absentee_;
        return {{COLLECTIVE(Barrier, barrier, comm)},
                {COLLECTIVE(Bcast, bcast, out(), count, MPI_INT, root, comm)},
                {COLLECTIVE(Scatter, scatter, in, count, MPI_INT, out(), count, MPI_INT, root, comm)},
                {COLLECTIVE(Scatterv, scatterv, in, counts, places, MPI_INT, out(), count, MPI_INT, root, comm)},
                {COLLECTIVE(Gather, gather, in, count, MPI_INT, out(), count, MPI_INT, other, comm), rank == other},
                {COLLECTIVE(Gatherv, gatherv, in, count, MPI_INT, out(), counts, places, MPI_INT, other, comm),
                 rank == other},
                {COLLECTIVE(Reduce, reduce, in, out(), count, MPI_INT, MPI_SUM, other, comm), rank == other},
                {COLLECTIVE(Allreduce, allreduce, in, out(), count, MPI_INT, MPI_SUM, comm)},
                {COLLECTIVE(Allgather, allgather, in, count, MPI_INT, out(), count, MPI_INT, comm)},
                {COLLECTIVE(Allgatherv, allgatherv, in, count, MPI_INT, out(), counts, places, MPI_INT, comm)},
                {COLLECTIVE(Alltoall, alltoall, in, count, MPI_INT, out(), count, MPI_INT, comm)},
                {COLLECTIVE(Alltoallv, alltoallv, in, counts, places, MPI_INT, out(), counts, places, MPI_INT, comm)},
                {COLLECTIVE(Reduce_scatter, reduce_scatter, in, out(), counts, MPI_INT, MPI_SUM, comm)},
                {COLLECTIVE(Reduce_scatter_block, reduce_scatter_block, in, out(), count, MPI_INT, MPI_SUM, comm)},
                {COLLECTIVE(Scan, scan, in, out(), count, MPI_INT, MPI_SUM, comm), follows},
                {COLLECTIVE(Exscan, exscan, in, out(), count, MPI_INT, MPI_SUM, comm), follows},
                {COLLECTIVE(Neighbor_allgather, neighbor_allgather, in, count, MPI_INT, out(), count, MPI_INT, comm)},
                {COLLECTIVE(Neighbor_alltoall, neighbor_alltoall, in, count, MPI_INT, out(), count, MPI_INT, comm)}};
    }

    // Buffered sends need a buffer on the communicator.
    std::vector<Operation> transfers(int count) {
        const int peer = absentee_, *in = room(count);
        const auto out = [=, this] { return room(count); };
        const bool is_long = count >= long_count;
        MPI_Status* const ignore = MPI_STATUS_IGNORE;
        return {
            {SEND(Send, send, in, count, MPI_INT, peer, 0, comm), is_long},
            {SEND(Rsend, rsend, in, count, MPI_INT, peer, 0, comm), is_long},
            {SEND(Ssend, ssend, in, count, MPI_INT, peer, 0, comm)},
            {SEND(Bsend, bsend, in, count, MPI_INT, peer, 0, comm), false},
            {"Recv", [=](MPI_Comm comm) { return MPI_Recv(out(), count, MPI_INT, peer, 0, comm, ignore); },
             [=](MPI_Comm comm, MPI_Request* r) { return MPI_Irecv(out(), count, MPI_INT, peer, 0, comm, r); },
             [=](MPI_Comm comm, MPI_Request* r) { return MPI_Recv_init(out(), count, MPI_INT, peer, 0, comm, r); }},
            {"Sendrecv",
             [=](MPI_Comm comm) {
                 return MPI_Sendrecv(in, count, MPI_INT, peer, 0, out(), count, MPI_INT, peer, 0, comm, ignore);
             },
             [=](MPI_Comm comm, MPI_Request* r) {
                 return MPI_Isendrecv(in, count, MPI_INT, peer, 0, out(), count, MPI_INT, peer, 0, comm, r);
             }},
            {"Sendrecv_replace",
             [=](MPI_Comm comm) { return MPI_Sendrecv_replace(out(), count, MPI_INT, peer, 0, peer, 0, comm, ignore); },
             [=](MPI_Comm comm, MPI_Request* r) {
                 return MPI_Isendrecv_replace(out(), count, MPI_INT, peer, 0, peer, 0, comm, r);
             }},
            {"Probe", [=](MPI_Comm comm) { return MPI_Probe(peer, 0, comm, ignore); }},
            {"Iprobe",
             [=](MPI_Comm comm) { return poll([&](int* flag) { return MPI_Iprobe(peer, 0, comm, flag, ignore); }); }},
            {"Mprobe",
             [=](MPI_Comm comm) {
                 MPI_Message message;
                 return MPI_Mprobe(peer, 0, comm, &message, ignore);
             }},
            {"Improbe",
             [=](MPI_Comm comm) {
                 MPI_Message message;
                 return poll([&](int* flag) { return MPI_Improbe(peer, 0, comm, flag, &message, ignore); });
             }},
            {"Psend",
             {},
             {},
             [=](MPI_Comm comm, MPI_Request* r) {
                 return MPI_Psend_init(in, 1, count, MPI_INT, peer, 0, comm, MPI_INFO_NULL, r);
             },
             is_long},
            {"Precv", {}, {}, [=](MPI_Comm comm, MPI_Request* r) {
                 return MPI_Precv_init(out(), 1, count, MPI_INT, peer, 0, comm, MPI_INFO_NULL, r);
             }}};
    }

private:
    static int poll(const std::function<int(int*)>& attempt) {
        int flag = 0, code = MPI_SUCCESS;
        while ((code = attempt(&flag)) == MPI_SUCCESS && !flag) usleep(1000);
        return code;
    }

    int* keep(std::vector<int> values) {
        const std::lock_guard lock(mutex_);
        return buffers_.emplace_back(std::move(values)).data();
    }
    int* room(int count) { return keep(std::vector<int>(count)); }

    int absentee_;
    std::mutex mutex_;
    std::list<std::vector<int>> buffers_;
};

enum class Form { blocking, nonblocking, persistent };

// One form of an operation, on a communicator of its own in which all ranks are neighbours.
class Attempt {
public:
    Attempt(MPI_Comm parent, Operation operation, Form form) : operation_(std::move(operation)), form_(form) {
        const Members others = without(sequence(size), rank);
        MPI_Dist_graph_create_adjacent(parent, size - 1, others.data(), MPI_UNWEIGHTED, size - 1, others.data(),
                                       MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &comm_.handle);
        MPI_Comm_attach_buffer(comm_.handle, MPI_BUFFER_AUTOMATIC, 0);
        if (form == Form::persistent) expect(operation_.persistent(comm_.handle, &request_), MPI_SUCCESS);
    }
    ~Attempt() {
        if (request_ != MPI_REQUEST_NULL) expect(MPI_Request_free(&request_), MPI_SUCCESS);
    }

    MPI_Comm comm() const { return comm_.handle; }
    bool blocks() const { return form_ == Form::blocking; }

    // No trouble is reported before completion.
    void start() {
        if (form_ == Form::nonblocking) expect(operation_.nonblocking(comm(), &request_), MPI_SUCCESS);
        if (form_ != Form::persistent) return;
        expect(MPI_Start(&request_), MPI_SUCCESS);
        if (operation_.name == "Psend") expect(MPI_Pready(0, request_), MPI_SUCCESS);
    }

    // For one that may have begun before the trouble.
    void end_with(int error) {
        const int code = end();
        if (code != MPI_SUCCESS || operation_.needs_absentee) expect(code, error);
    }

    // For one that begins afterwards.
    void fail_with(int error) {
        start();
        expect(end(), error);
    }

private:
    int end() {
        const int code = blocks() ? operation_.blocking(comm()) : MPI_Wait(&request_, MPI_STATUS_IGNORE);
        EXPECT_EQ(request_ != MPI_REQUEST_NULL, form_ == Form::persistent) << operation_.name;
        return code;
    }

    void expect(int code, int error) const {
        EXPECT_ERROR(code, error) << operation_.name << " in form " << static_cast<int>(form_) << ": " << text_of(code);
    }

    Operation operation_;
    Form form_;
    Comm comm_;
    MPI_Request request_ = MPI_REQUEST_NULL;
};

inline void add_attempts(std::list<Attempt>& attempts, MPI_Comm parent, const std::vector<Operation>& operations) {
    for (const Operation& each : operations) {
        if (each.blocking) attempts.emplace_back(parent, each, Form::blocking);
        if (each.nonblocking) attempts.emplace_back(parent, each, Form::nonblocking);
        if (each.persistent) attempts.emplace_back(parent, each, Form::persistent);
    }
}

// Has all of them pending, the blocking ones in threads, while `cause` brings the error about.
inline void interrupt(std::list<Attempt>& attempts, int error, const std::function<void()>& cause) {
    std::vector<std::jthread> threads;
    for (Attempt& each : attempts)
        each.blocks() ? void(threads.emplace_back([&] { each.end_with(error); })) : each.start();
    cause();
    for (Attempt& each : attempts)
        if (!each.blocks()) each.end_with(error);
}

struct Constructor {
    std::string name;
    std::function<int(MPI_Comm, MPI_Comm*)> call;
};

// Each makes a communicator of all ranks, from one with a ring's topology.
inline std::vector<Constructor> constructors() {
    static const int one = 1, next = next_rank(), previous = previous_rank();
    return {{"dup", MPI_Comm_dup},
            {"dup_with_info",
             [](MPI_Comm comm, MPI_Comm* made) { return MPI_Comm_dup_with_info(comm, MPI_INFO_NULL, made); }},
            {"idup",
             [](MPI_Comm comm, MPI_Comm* made) {
                 MPI_Request request;
                 EXPECT_EQ(MPI_Comm_idup(comm, made, &request), MPI_SUCCESS);
                 const int error = wait_for(request);
                 if (error != MPI_SUCCESS) MPI_Comm_free(made);
                 return error;
             }},
            {"split", [](MPI_Comm comm, MPI_Comm* made) { return MPI_Comm_split(comm, 0, -rank, made); }},
            {"split_type",
             [](MPI_Comm comm, MPI_Comm* made) {
                 return MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, made);
             }},
            {"create", [](MPI_Comm comm, MPI_Comm* made) { return MPI_Comm_create(comm, Group(comm).handle, made); }},
            {"create_group",
             [](MPI_Comm comm, MPI_Comm* made) { return MPI_Comm_create_group(comm, Group(comm).handle, 0, made); }},
            {"cart", [](MPI_Comm comm, MPI_Comm* made) { return MPI_Cart_create(comm, 1, &size, &one, 1, made); }},
            {"cart_sub", [](MPI_Comm comm, MPI_Comm* made) { return MPI_Cart_sub(comm, &one, made); }},
            {"graph",
             [](MPI_Comm comm, MPI_Comm* made) {
                 return MPI_Graph_create(comm, size, sequence(size, 1).data(), sequence(size).data(), 0, made);
             }},
            {"dist_graph",
             [](MPI_Comm comm, MPI_Comm* made) {
                 return MPI_Dist_graph_create(comm, 1, &rank, &one, &next, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, made);
             }},
            {"dist_graph_adjacent", [](MPI_Comm comm, MPI_Comm* made) {
                 return MPI_Dist_graph_create_adjacent(comm, 1, &previous, MPI_UNWEIGHTED, 1, &next, MPI_UNWEIGHTED,
                                                       MPI_INFO_NULL, 0, made);
             }}};
}

inline void make_ring(MPI_Comm parent, Comm& ring) {
    const int periodic = 1;
    MPI_Cart_create(parent, 1, &size, &periodic, 0, &ring.handle);
}

}  // namespace test
