// Performance variables.
#include "tool/interface.hpp"

namespace {

class Variables : public Tool {
protected:
    void SetUp() override {
        Tool::SetUp();
        EXPECT_OK(MPI_T_pvar_session_create(&session));
    }
    void TearDown() override {
        EXPECT_OK(MPI_T_pvar_session_free(&session));
        EXPECT_EQ(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES), MPI_T_ERR_INVALID_SESSION);
        Tool::TearDown();
    }

    MPI_T_pvar_handle open(const char* name, int variable_class) const {
        int index = 0, count = 0;
        MPI_T_pvar_handle handle = MPI_T_PVAR_HANDLE_NULL;
        EXPECT_OK(MPI_T_pvar_get_index(name, variable_class, &index));
        EXPECT_OK(MPI_T_pvar_handle_alloc(session, index, nullptr, &handle, &count));
        return handle;
    }

    template <class Value = long long>
    Value read(MPI_T_pvar_handle handle) const {
        Value value = -1;
        EXPECT_OK(MPI_T_pvar_read(session, handle, &value));
        return value;
    }

    MPI_T_pvar_session session = MPI_T_PVAR_SESSION_NULL;
};

TEST_F(Variables, EachIsAsItIsDescribed) {
    int count = 0, index = 0, variable_class = 0, readonly = 0, continuous = 0, atomic = 0;
    MPI_T_pvar_get_num(&count);
    for (int each = 0; each < count; ++each) {
        Text name;
        MPI_Datatype type;
        EXPECT_OK(MPI_T_pvar_get_info(each, name.text, &name.length, nullptr, &variable_class, &type, nullptr, nullptr,
                                      nullptr, nullptr, &readonly, &continuous, &atomic));
        EXPECT_EQ(type, variable_class == MPI_T_PVAR_CLASS_TIMER ? MPI_DOUBLE : MPI_UNSIGNED_LONG_LONG);
        EXPECT_EQ(MPI_T_pvar_get_index(name.text, MPI_T_PVAR_CLASS_STATE, &index), MPI_T_ERR_INVALID_NAME);
        MPI_T_pvar_handle handle = open(name.text, variable_class);
        EXPECT_EQ(MPI_T_pvar_start(session, handle), continuous ? MPI_T_ERR_PVAR_NO_STARTSTOP : MPI_SUCCESS);
        EXPECT_EQ(MPI_T_pvar_reset(session, handle), readonly ? MPI_T_ERR_PVAR_NO_WRITE : MPI_SUCCESS);
        EXPECT_EQ(atomic, !readonly);
        EXPECT_OK(MPI_T_pvar_handle_free(session, &handle));
        EXPECT_EQ(MPI_T_pvar_stop(session, handle), MPI_T_ERR_INVALID_HANDLE);
    }
}

// Other ranks' messages for the next barrier may be waiting too, but no more than two of each.
TEST_F(Variables, QueuesShowTheirLengths) {
    MPI_T_pvar_handle unexpected = open("unexpected_messages", MPI_T_PVAR_CLASS_LEVEL);
    MPI_T_pvar_handle most = open("most_unexpected_messages", MPI_T_PVAR_CLASS_HIGHWATERMARK);
    MPI_T_pvar_handle posted = open("posted_receives", MPI_T_PVAR_CLASS_LEVEL);
    MPI_T_pvar_handle pending = open("pending_sends", MPI_T_PVAR_CLASS_LEVEL);
    EXPECT_OK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));
    send_to_self(100);
    await_arrivals();
    EXPECT_GE(read(unexpected), 100);
    EXPECT_GE(read(open("unexpected_bytes", MPI_T_PVAR_CLASS_LEVEL)), 800);
    receive_from_self(100);
    EXPECT_LE(read(unexpected), 2 * test::size);
    EXPECT_GE(read(most), 100);
    EXPECT_OK(MPI_T_pvar_reset(session, most));
    EXPECT_EQ(read(most), read(unexpected));

    MPI_Request requests[2];
    MPI_Irecv(nullptr, 0, MPI_INT, 0, 1, MPI_COMM_SELF, &requests[0]);
    MPI_Issend(nullptr, 0, MPI_INT, 0, 2, MPI_COMM_SELF, &requests[1]);
    EXPECT_EQ(std::pair(read(posted), read(pending)), std::pair(1LL, 1LL));
    MPI_Sendrecv(nullptr, 0, MPI_INT, 0, 1, nullptr, 0, MPI_INT, 0, 2, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    EXPECT_EQ(std::pair(read(posted), read(pending)), std::pair(0LL, 0LL));
}

TEST_F(Variables, CountersRunOnlyWhileStarted) {
    MPI_T_pvar_handle messages = open("messages_sent", MPI_T_PVAR_CLASS_COUNTER);
    MPI_T_pvar_handle bytes = open("bytes_sent", MPI_T_PVAR_CLASS_AGGREGATE);
    send_to_self(1);
    MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES);
    send_to_self(2);
    EXPECT_OK(MPI_T_pvar_stop(session, messages));
    send_to_self(4);
    EXPECT_EQ(std::pair(read(messages), read(bytes)), std::pair(2LL, 48LL));
    long long value = 1000;
    EXPECT_OK(MPI_T_pvar_write(session, bytes, &value));
    send_to_self(1);
    EXPECT_OK(MPI_T_pvar_readreset(session, bytes, &value));
    EXPECT_EQ(std::pair(value, read(bytes)), std::pair(1008LL, 0LL));
    receive_from_self(8);
}

TEST_F(Variables, AProcedureGetsVariablesOnceItIsCalled) {
    MPI_T_pvar_handle all = open("time_in_MPI", MPI_T_PVAR_CLASS_TIMER);
    int before = 0, after = 0, flag = 0;
    MPI_T_category_changed(&before);
    MPI_Comm_test_inter(MPI_COMM_SELF, &flag);
    MPI_T_category_changed(&after);
    EXPECT_GT(after, before);
    MPI_T_pvar_handle calls = open("calls_of_MPI_Comm_test_inter", MPI_T_PVAR_CLASS_COUNTER);
    MPI_T_pvar_handle time = open("time_in_MPI_Comm_test_inter", MPI_T_PVAR_CLASS_TIMER);
    MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES);
    for (int each = 0; each < 1000; ++each) MPI_Comm_test_inter(MPI_COMM_SELF, &flag);
    EXPECT_EQ(read(calls), 1000);
    EXPECT_GT(read<double>(time), 0);
    EXPECT_EQ(read<double>(time), read<double>(all));
}

TEST_F(Variables, MemoryIsChargedToItsPurpose) {
    MPI_T_pvar_handle windows = open("memory_windows_resident", MPI_T_PVAR_CLASS_LEVEL);
    MPI_T_pvar_handle datatypes = open("memory_datatypes_reserved", MPI_T_PVAR_CLASS_LEVEL);
    const long long windows_before = read(windows), datatypes_before = read(datatypes);
    constexpr int bytes = 1 << 20, blocks = 1000;
    char* memory = nullptr;
    MPI_Alloc_mem(bytes, MPI_INFO_NULL, static_cast<void*>(&memory));
    std::fill_n(memory, bytes, 1);
    MPI_Datatype type;
    MPI_Type_create_indexed_block(blocks, 1, test::sequence(blocks).data(), MPI_INT, &type);
    EXPECT_GE(read(windows) - windows_before, bytes);
    EXPECT_GE(read(datatypes) - datatypes_before, blocks * 4);
    MPI_Type_free(&type);
    MPI_Free_mem(memory);
    EXPECT_LT(read(datatypes) - datatypes_before, blocks);
}

}  // namespace
