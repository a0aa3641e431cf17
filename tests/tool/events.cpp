// Sources and events.
#include "tool/interface.hpp"

namespace {

struct Event {
    int peer;
    int tag;
    unsigned long long bytes;

    friend bool operator==(const Event&, const Event&) = default;
};

// Records the events of one type on a communicator.
struct Recorder {
    Recorder(const char* name, MPI_Comm comm) {
        int index = 0;
        EXPECT_OK(MPI_T_event_get_index(name, &index));
        EXPECT_OK(MPI_T_event_handle_alloc(index, static_cast<void*>(&comm), MPI_INFO_NULL, &registration));
        EXPECT_OK(
            MPI_T_event_register_callback(registration, MPI_T_CB_REQUIRE_THREAD_SAFE, MPI_INFO_NULL, this, record));
        EXPECT_OK(MPI_T_source_get_timestamp(0, &latest));
    }

    static void record(MPI_T_event_instance instance, MPI_T_event_registration from, MPI_T_cb_safety /*safety*/,
                       void* self) {
        auto& recorder = *static_cast<Recorder*>(self);
        EXPECT_EQ(from, recorder.registration);
        EXPECT_OK(MPI_T_event_copy(instance, &recorder.events.emplace_back()));
        int tag = 0, source = -1;
        EXPECT_OK(MPI_T_event_read(instance, 1, &tag));
        EXPECT_EQ(tag, recorder.events.back().tag);
        EXPECT_OK(MPI_T_event_get_source(instance, &source));
        EXPECT_EQ(source, 0);
        const MPI_Count before = recorder.latest;
        EXPECT_OK(MPI_T_event_get_timestamp(instance, &recorder.latest));
        EXPECT_GE(recorder.latest, before);
        recorder.last_instance = instance;
        if (!recorder.frees_at_once) return;
        recorder.free();
        EXPECT_FALSE(recorder.freed);
    }

    void free() {
        const auto note = [](MPI_T_event_registration, MPI_T_cb_safety, void* self) {
            static_cast<Recorder*>(self)->freed = true;
        };
        EXPECT_OK(MPI_T_event_handle_free(registration, this, note));
    }

    MPI_T_event_registration registration{};
    MPI_T_event_instance last_instance{};
    std::vector<Event> events;
    MPI_Count latest = 0, dropped = 0;
    bool frees_at_once = false, freed = false;
};

void expect_empty_info(MPI_Info info) {
    int keys = -1;
    MPI_Info_get_nkeys(info, &keys);
    EXPECT_EQ(keys, 0);
    MPI_Info_free(&info);
}

TEST_F(Tool, SourcesAndEventsAreDescribed) {
    int count = 0, bind = 0;
    MPI_T_source_order order{};
    MPI_Count ticks = 0, most = 0;
    MPI_Info info = MPI_INFO_NULL;
    EXPECT_OK(MPI_T_source_get_num(&count));
    EXPECT_OK(MPI_T_source_get_info(count - 1, nullptr, nullptr, nullptr, nullptr, &order, &ticks, &most, &info));
    EXPECT_TRUE(order == MPI_T_SOURCE_ORDERED && ticks == 1'000'000'000 && most > ticks);
    expect_empty_info(info);
    EXPECT_EQ(MPI_T_source_get_timestamp(count, &ticks), MPI_T_ERR_INVALID_INDEX);

    MPI_Datatype types[3] = {MPI_CHAR, MPI_CHAR, MPI_CHAR};
    MPI_Aint displacements[3] = {};
    MPI_T_enum elements{};
    count = 2;
    EXPECT_OK(MPI_T_event_get_info(0, nullptr, nullptr, nullptr, types, displacements, &count, &elements, &info,
                                   nullptr, nullptr, &bind));
    EXPECT_TRUE(count == 3 && types[1] == MPI_INT && types[2] == MPI_CHAR && displacements[1] == 4 &&
                bind == MPI_T_BIND_MPI_COMM);
    expect_empty_info(info);
    Text element;
    MPI_T_enum_get_item(elements, 2, &count, element.text, &element.length);
    EXPECT_STREQ(element.text, "bytes");

    const Recorder recorder("message_sent", MPI_COMM_SELF);
    EXPECT_OK(MPI_T_event_handle_set_info(recorder.registration, MPI_INFO_ENV));
    EXPECT_OK(MPI_T_event_handle_get_info(recorder.registration, &info));
    expect_empty_info(info);
    EXPECT_OK(MPI_T_event_callback_set_info(recorder.registration, MPI_T_CB_REQUIRE_THREAD_SAFE, MPI_INFO_ENV));
    EXPECT_OK(MPI_T_event_callback_get_info(recorder.registration, MPI_T_CB_REQUIRE_THREAD_SAFE, &info));
    expect_empty_info(info);
}

TEST_F(Tool, AMessageRaisesItsEventsOnItsOwnCommunicator) {
    Recorder sent("message_sent", MPI_COMM_WORLD), posted("receive_posted", MPI_COMM_WORLD);
    Recorder unexpected("message_unexpected", MPI_COMM_WORLD), matched("message_matched", MPI_COMM_WORLD);
    Recorder elsewhere("message_sent", MPI_COMM_SELF);
    MPI_Barrier(MPI_COMM_WORLD);
    int values[3] = {};
    MPI_Send(values, 2, MPI_INT, test::next_rank(), 5, MPI_COMM_WORLD);
    MPI_Probe(MPI_ANY_SOURCE, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(values, 3, MPI_INT, MPI_ANY_SOURCE, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    EXPECT_EQ(sent.events, (std::vector{Event{test::next_rank(), 5, 8}}));
    EXPECT_EQ(posted.events, (std::vector{Event{-1, 5, 12}}));
    EXPECT_EQ(unexpected.events, (std::vector{Event{test::previous_rank(), 5, 8}}));
    EXPECT_EQ(matched.events, unexpected.events);
    EXPECT_TRUE(elsewhere.events.empty());
    EXPECT_EQ(MPI_T_event_read(sent.last_instance, 0, values), MPI_T_ERR_INVALID_HANDLE);
    sent.free();
    EXPECT_TRUE(sent.freed);
}

TEST_F(Tool, ARegistrationCanBeFreedInItsCallback) {
    Recorder recorder("message_matched", MPI_COMM_SELF);
    recorder.frees_at_once = true;
    await_arrivals();
    await_arrivals();
    EXPECT_TRUE(recorder.freed);
    EXPECT_EQ(recorder.events.size(), 1U);
}

TEST_F(Tool, EventsBeyondTheStoreAreCountedAsDropped) {
    if (test::rank != 0) return;
    constexpr int sends = 17'000;
    Recorder recorder("message_sent", MPI_COMM_SELF);
    const auto count_dropped = [](MPI_Count count, MPI_T_event_registration, int, MPI_T_cb_safety, void* self) {
        static_cast<Recorder*>(self)->dropped += count;
    };
    EXPECT_OK(MPI_T_event_set_dropped_handler(recorder.registration, count_dropped));
    std::vector<MPI_Request> requests(sends);
    for (MPI_Request& request : requests) MPI_Send_init(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    MPI_Startall(sends, requests.data());
    EXPECT_GT(recorder.dropped, 0);
    EXPECT_EQ(recorder.dropped + std::ssize(recorder.events), sends);
    receive_from_self(sends);
    MPI_Waitall(sends, requests.data(), MPI_STATUSES_IGNORE);
    for (MPI_Request& request : requests) MPI_Request_free(&request);
}

}  // namespace
