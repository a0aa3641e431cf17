// Events of the program's messages on one communicator, from one ordered source with the clock of MPI_Wtime.
//
// They occur deep inside the library, so they are kept, and raised outside the lock as the call ends. One thread
// raises them at a time. Those that overflow the store, or have no callback that is safe enough, are dropped.
#pragma once

#include <array>
#include <functional>

#include "base/system.hpp"
#include "datatype/predefined.hpp"
#include "p2p/context.hpp"
#include "tool/interface/handles.hpp"
#include "tool/name_and_help.hpp"

namespace tern::tool {

enum class EventType { message_sent, receive_posted, message_unexpected, message_matched };

inline constexpr NameAndHelp event_types[] = {
    {"message_sent", "A send has begun"},
    {"receive_posted", "A receive has begun; a wildcard peer or tag is -1, and the bytes are those of its buffer"},
    {"message_unexpected", "A message has arrived before its receive"},
    {"message_matched", "A message has met its receive"},
};

inline constexpr NameAndHelp event_sources[] = {{"messages", "The layer of point-to-point messages"}};
inline constexpr Count source_ticks_per_second = 1'000'000'000;

// The elements of every type of event.
struct EventData {
    int peer;
    int tag;
    unsigned long long bytes;
};
inline constexpr std::string_view event_element_names = "peer|tag|bytes";
inline constexpr Predefined event_element_types[] = {Predefined::int_, Predefined::int_,
                                                     Predefined::unsigned_long_long};
inline constexpr Aint event_element_offsets[] = {offsetof(EventData, peer), offsetof(EventData, tag),
                                                 offsetof(EventData, bytes)};

struct EventInstance {
    EventData data;
    Nanoseconds time;

    void read(int element, void* to) const;
};
// Such a handle lasts for one callback.
using EventInstances = Handles<EventInstance>;

enum class Safety { none, mpi_restricted, thread_safe, async_signal_safe };

struct Registration {
    struct Callback {
        std::function<void(HandleId instance, HandleId registration, void* user_data, Safety)> function;
        void* user_data = nullptr;
    };

    EventType type;
    ContextId context;
    Ref<Group> peers;

    std::array<Callback, 4> callbacks;  // by safety
    std::function<void(Count dropped, HandleId registration, void* user_data, Safety)> on_dropped;
    Count dropped = 0;

    bool in_callback = false;
    std::function<void(HandleId registration, Safety)> on_free;  // set if it is freed during a callback
};
using Registrations = Handles<Registration>;

HandleId register_for_event(int index, const Context& context);
// `on_free` is called once no other callback of the registration runs.
void free_registration(HandleId id, decltype(Registration::on_free) on_free);

}  // namespace tern::tool
