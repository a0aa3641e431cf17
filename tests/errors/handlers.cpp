// Which handler takes an error, and what it is told.
#include <bit>
#include <csetjmp>
#include <cstring>

#include "support/test.hpp"

namespace {

struct Call {
    MPI_Comm comm;
    int code;
};
std::vector<Call> calls;

void note_call(MPI_Comm* comm, int* code, ...) { calls.push_back({*comm, *code}); }

void throw_text(MPI_Comm* /*comm*/, int* code, ...) { throw std::runtime_error(test::text_of(*code)); }

std::jmp_buf escape;
void jump_away(MPI_Comm* /*comm*/, int* /*code*/, ...) { std::longjmp(escape, 1); }

// A duplicate of the world whose errors go to the function.
class Watched {
public:
    explicit Watched(MPI_Comm_errhandler_function* function = note_call) {
        calls.clear();
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
        MPI_Comm_create_errhandler(function, &handler);
        MPI_Comm_set_errhandler(comm, handler);
        MPI_Errhandler_free(&handler);
        EXPECT_EQ(handler, MPI_ERRHANDLER_NULL);
    }
    ~Watched() { MPI_Comm_free(&comm); }

    MPI_Comm comm = MPI_COMM_NULL;
};

int send_to_nobody(MPI_Comm comm) { return MPI_Send(nullptr, 0, MPI_INT, test::size, 0, comm); }

TEST(Handlers, ErrorsAreFatalAtFirst) {
    for (MPI_Comm comm : {MPI_COMM_WORLD, MPI_COMM_SELF}) {
        MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
        MPI_Comm_get_errhandler(comm, &handler);
        EXPECT_EQ(handler, MPI_ERRORS_ARE_FATAL);
        MPI_Errhandler_free(&handler);
    }
}

TEST(Handlers, GetTheCommunicatorAndTheCode) {
    const Watched watched;
    const int code = send_to_nobody(watched.comm);
    EXPECT_ERROR(code, MPI_ERR_RANK);
    ASSERT_EQ(calls.size(), 1U);
    EXPECT_EQ(calls[0].comm, watched.comm);
    EXPECT_EQ(calls[0].code, code);
}

TEST(Handlers, AreInherited) {
    const Watched watched;
    MPI_Comm child = MPI_COMM_NULL;
    MPI_Comm_split(watched.comm, 0, 0, &child);
    send_to_nobody(child);
    ASSERT_EQ(calls.size(), 1U);
    EXPECT_EQ(calls[0].comm, child);
    MPI_Comm_free(&child);
}

TEST(Handlers, CanBeSavedAndRestored) {
    const Watched watched;
    MPI_Errhandler saved = MPI_ERRHANDLER_NULL;
    MPI_Comm_get_errhandler(watched.comm, &saved);
    MPI_Comm_set_errhandler(watched.comm, MPI_ERRORS_RETURN);
    send_to_nobody(watched.comm);
    EXPECT_TRUE(calls.empty());
    MPI_Comm_set_errhandler(watched.comm, saved);
    MPI_Errhandler stale = saved;
    MPI_Errhandler_free(&saved);
    send_to_nobody(watched.comm);
    EXPECT_EQ(calls.size(), 1U);

    const test::ReturnErrors returning;
    EXPECT_ERROR(MPI_Errhandler_free(&stale), MPI_ERR_ERRHANDLER);
}

TEST(Handlers, CanBeCalledByTheProgram) {
    const Watched watched;
    EXPECT_EQ(MPI_Comm_call_errhandler(watched.comm, MPI_ERR_TOPOLOGY), MPI_SUCCESS);
    ASSERT_EQ(calls.size(), 1U);
    EXPECT_EQ(calls[0].code, MPI_ERR_TOPOLOGY);
}

TEST(Handlers, TakeTheErrorOfARequest) {
    const Watched watched;
    const int sent[2] = {1, 2};
    int received = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(&received, 1, MPI_INT, test::rank, 0, watched.comm, &request);
    MPI_Send(sent, 2, MPI_INT, test::rank, 0, watched.comm);
    EXPECT_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    ASSERT_EQ(calls.size(), 1U);
    EXPECT_EQ(calls[0].comm, watched.comm);
}

TEST(Handlers, OfSelfTakeErrorsThatHaveNoObject) {
    const Watched watched;
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_Comm_get_errhandler(watched.comm, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MPI_Errhandler_free(&handler);
    int size = 0;
    EXPECT_ERROR(MPI_Type_size(MPI_DATATYPE_NULL, &size), MPI_ERR_TYPE);
    EXPECT_ERROR(MPI_Comm_size(MPI_COMM_NULL, &size), MPI_ERR_COMM);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
    ASSERT_EQ(calls.size(), 2U);
    EXPECT_EQ(calls[1].comm, MPI_COMM_SELF);
}

TEST(Handlers, MayCallMpiAndThrow) {
    const Watched watched(throw_text);
    EXPECT_THROW(send_to_nobody(watched.comm), std::runtime_error);
    EXPECT_THROW(MPI_Comm_call_errhandler(watched.comm, MPI_ERR_OTHER), std::runtime_error);
}

TEST(Handlers, MayJumpAway) {
    const Watched watched(jump_away);
    if (setjmp(escape) == 0) {
        send_to_nobody(watched.comm);
        FAIL();
    }
}

TEST(Handles, OfAnyBitsGiveAnError) {
    const test::ReturnErrors returning;
    int size = 0;
    for (const int byte : {0x00, 0x01, 0x5a, 0xff}) {
        MPI_Comm comm;
        MPI_Datatype type;
        std::memset(&comm, byte, sizeof comm);
        std::memset(&type, byte, sizeof type);
        EXPECT_ERROR(MPI_Comm_size(comm, &size), MPI_ERR_COMM);
        EXPECT_ERROR(MPI_Type_size(type, &size), MPI_ERR_TYPE);
    }
}

TEST(Handles, OfAnotherKindOrFreedGiveAnError) {
    const test::ReturnErrors returning;
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    int size = 0;
    EXPECT_ERROR(MPI_Type_size(std::bit_cast<MPI_Datatype>(comm), &size), MPI_ERR_TYPE);
    EXPECT_ERROR(MPI_Comm_size(std::bit_cast<MPI_Comm>(MPI_INT), &size), MPI_ERR_COMM);
    MPI_Comm stale = comm;
    MPI_Comm_free(&comm);
    EXPECT_ERROR(MPI_Comm_size(stale, &size), MPI_ERR_COMM);
    EXPECT_ERROR(MPI_Comm_free(nullptr), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Comm_size(MPI_COMM_WORLD, nullptr), MPI_ERR_ARG);
}

#ifndef MPI_ABI_VERSION
TEST(Handlers, HaveTheirMpi1Names) {
    calls.clear();
    MPI_Errhandler made = MPI_ERRHANDLER_NULL;
    MPI_Errhandler found = MPI_ERRHANDLER_NULL;
    MPI_Errhandler_create(note_call, &made);
    MPI_Errhandler_set(MPI_COMM_WORLD, made);
    MPI_Errhandler_get(MPI_COMM_WORLD, &found);
    EXPECT_EQ(found, made);
    send_to_nobody(MPI_COMM_WORLD);
    EXPECT_EQ(calls.size(), 1U);
    MPI_Errhandler_set(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&made);
    MPI_Errhandler_free(&found);
}
#endif

}  // namespace
