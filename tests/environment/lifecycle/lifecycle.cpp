// Ways of starting and ending MPI. The argument names one.
#include <mpi.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#define CHECK(condition) check(condition, __LINE__)

namespace {

void check(bool holds, int line) {
    if (holds) return;
    std::fprintf(stderr, "the check in line %d failed\n", line);
    std::_Exit(EXIT_FAILURE);
}

int ask(int (*query)(int*)) {
    int answer = -1;
    query(&answer);
    return answer;
}

int ask(int (*query)(MPI_Comm, int*), MPI_Comm comm) {
    int answer = -1;
    query(comm, &answer);
    return answer;
}

void check_traffic(MPI_Comm comm) {
    int count = 1;
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, comm);
    CHECK(count == ask(MPI_Comm_size, comm));
}

void finalize_order() {
    CHECK(!ask(MPI_Initialized) && !ask(MPI_Finalized));
    int provided = -1;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    CHECK(provided == MPI_THREAD_FUNNELED && ask(MPI_Query_thread) == provided);

    static std::string deleted;
    const auto record = [](MPI_Comm, int, void* name, void*) -> int {
        CHECK(!ask(MPI_Finalized));
        check_traffic(MPI_COMM_WORLD);
        deleted += *static_cast<const char*>(name);
        return MPI_SUCCESS;
    };
    char names[] = "wab";
    for (int index = 0; index < 3; ++index) {
        int keyval = 0;
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, record, &keyval, nullptr);
        MPI_Comm_set_attr(index == 0 ? MPI_COMM_WORLD : MPI_COMM_SELF, keyval, &names[index]);
        MPI_Comm_free_keyval(&keyval);
    }
    MPI_Finalize();
    CHECK(deleted == "baw");
    CHECK(ask(MPI_Initialized) && ask(MPI_Finalized));
}

// Rank 0 ends without waiting for its long sends.
template <class End>
void send_and_end(MPI_Comm comm, End end) {
    const std::vector<int> sent(300'000, 7);
    std::vector<int> received(sent.size());
    if (ask(MPI_Comm_rank, comm) == 0) {
        MPI_Request request;
        MPI_Isend(sent.data(), sent.size(), MPI_INT, 1, 0, comm, &request);
        MPI_Request_free(&request);
        MPI_Bsend(sent.data(), sent.size(), MPI_INT, 2, 0, comm);
    } else {
        MPI_Recv(received.data(), received.size(), MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
        CHECK(received == sent);
    }
    end();
}

void abandoned_sends() {
    MPI_Init(nullptr, nullptr);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    send_and_end(MPI_COMM_WORLD, MPI_Finalize);
}

void at_exit() {
    CHECK(std::atexit([] {
              check_traffic(MPI_COMM_WORLD);
              MPI_Finalize();
          }) == 0);
    MPI_Init(nullptr, nullptr);
}

struct SessionWithWorld {
    SessionWithWorld() {
        MPI_Group group;
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
        MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
        MPI_Comm_create_from_group(group, "always the same", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
        MPI_Group_free(&group);
    }

    MPI_Session session;
    MPI_Comm comm;
};

void repeated_sessions() {
    for (int round = 0; round < 10; ++round) {
        SessionWithWorld started;
        CHECK(!ask(MPI_Initialized));
        MPI_Session_attach_buffer(started.session, MPI_BUFFER_AUTOMATIC, 0);
        send_and_end(started.comm, [&] { MPI_Session_finalize(&started.session); });
        CHECK(!ask(MPI_Finalized));
    }
}

void sessions_around_world() {
    SessionWithWorld before;
    MPI_Init(nullptr, nullptr);
    SessionWithWorld during;
    MPI_Session_finalize(&before.session);
    check_traffic(MPI_COMM_WORLD);
    MPI_Finalize();
    check_traffic(during.comm);
    MPI_Session_finalize(&during.session);
    SessionWithWorld after;
    check_traffic(after.comm);
    MPI_Session_finalize(&after.session);
}

void init_and_finalize() {
    MPI_Init(nullptr, nullptr);
    MPI_Finalize();
}

void abort_from_last_rank() {
    MPI_Init(nullptr, nullptr);
    if (ask(MPI_Comm_rank, MPI_COMM_WORLD) == ask(MPI_Comm_size, MPI_COMM_WORLD) - 1) MPI_Abort(MPI_COMM_SELF, 256);
    MPI_Finalize();
}

constexpr struct {
    std::string_view name;
    void (*run)();
} scenarios[] = {
    {"finalize_order", finalize_order},
    {"abandoned_sends", abandoned_sends},
    {"at_exit", at_exit},
    {"repeated_sessions", repeated_sessions},
    {"sessions_around_world", sessions_around_world},
    {"before_init", [] { ask(MPI_Comm_rank, MPI_COMM_WORLD); }},
    {"after_finalize", [] { init_and_finalize(), MPI_Barrier(MPI_COMM_WORLD); }},
    {"finalize_twice", [] { init_and_finalize(), MPI_Finalize(); }},
    {"init_again", [] { init_and_finalize(), init_and_finalize(); }},
    {"abort", abort_from_last_rank},
};

}  // namespace

int main(int argc, char** argv) {
    for (const auto& scenario : scenarios) {
        if (argc != 2 || scenario.name != argv[1]) continue;
        scenario.run();
        return EXIT_SUCCESS;
    }
    return EXIT_FAILURE;
}
