#include "kinds/tool.hpp"

namespace tern::binding {
namespace {

MPI_T_cb_safety safety_constant(tool::Safety safety) {
    constexpr MPI_T_cb_safety constants[] = {MPI_T_CB_REQUIRE_NONE, MPI_T_CB_REQUIRE_MPI_RESTRICTED,
                                             MPI_T_CB_REQUIRE_THREAD_SAFE, MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE};
    return constants[static_cast<int>(safety)];
}

}  // namespace

void describe_event_elements(MPI_Datatype* types, MPI_Aint* displacements, int* count) {
    if (!count) return;
    const int capacity = std::exchange(*count, static_cast<int>(std::size(tool::event_element_types)));
    for (int index = 0; index < std::min(capacity, *count); ++index) {
        if (types) types[index] = handle_of(predefined(tool::event_element_types[index]));
        if (displacements) displacements[index] = tool::event_element_offsets[index];
    }
}

tool::HandleId register_for_event(int index, const void* communicator) {
    tool::entry_in(tool::event_types, index);
    const MPI_Comm handle = *required(static_cast<const MPI_Comm*>(communicator), "obj_handle");
    return tool::register_for_event(index, object<Communicator>(handle, "obj_handle"));
}

void set_event_callback(tool::Registration& registration, tool::Safety safety, MPI_T_event_cb_function* function,
                        void* user_data) {
    tool::Registration::Callback& callback = registration.callbacks[static_cast<int>(safety)];
    callback = {};
    if (!function) return;
    callback.user_data = user_data;
    callback.function = [function](tool::HandleId instance, tool::HandleId id, void* data, tool::Safety required) {
        function(tool_handle<MPI_T_event_instance>(instance), tool_handle<MPI_T_event_registration>(id),
                 safety_constant(required), data);
    };
}

void set_dropped_handler(tool::Registration& registration, MPI_T_event_dropped_cb_function* function) {
    registration.on_dropped = nullptr;
    if (!function) return;
    registration.on_dropped = [function](Count count, tool::HandleId id, void* data, tool::Safety required) {
        function(count, tool_handle<MPI_T_event_registration>(id), 0, safety_constant(required), data);
    };
}

void free_registration(tool::HandleId id, MPI_T_event_free_cb_function* function, void* user_data) {
    tool::free_registration(id, [function, user_data](tool::HandleId freed, tool::Safety required) {
        if (function) function(tool_handle<MPI_T_event_registration>(freed), safety_constant(required), user_data);
    });
}

}  // namespace tern::binding
