// The conventions of the tool interface: its handles, its strings and its callbacks.
#pragma once

#include "base/info.hpp"
#include "comm/communicator.hpp"
#include "kinds/values.hpp"
#include "tool/interface/control.hpp"
#include "tool/interface/events.hpp"
#include "tool/interface/performance.hpp"

namespace tern::binding {

template <class ToolHandle>
ToolHandle tool_handle(tool::HandleId id) {
    return reinterpret_cast<ToolHandle>(id);
}

// An output string and its length, which goes in as the capacity and comes out as the size with the null character.
// Either may be null.
struct ToolString {
    char* text;
    int* length;

    void set(std::string_view value) const {
        if (!length) return;
        const bool only_asks = !text || *length <= 0;
        if (!only_asks) store_string(value, text, *length);
        *length = static_cast<int>(only_asks ? value.size() : std::strlen(text)) + 1;
    }
};

void describe(const auto& entry, const ToolString& name, const ToolString& description) {
    name.set(entry.name);
    description.set(entry.help);
}

inline std::optional<tool::HandleId> one_or_all(MPI_T_pvar_handle handle) {
    if (handle == MPI_T_PVAR_ALL_HANDLES) return {};
    return bits_of(handle);
}

// Fills as much of the arrays as `count` says, and sets it to the number of elements. Any of them may be null.
void describe_event_elements(MPI_Datatype* types, MPI_Aint* displacements, int* count);

tool::HandleId register_for_event(int index, const void* communicator);

// The functions may be null.
void set_event_callback(tool::Registration& registration, tool::Safety safety, MPI_T_event_cb_function* function,
                        void* user_data);
void set_dropped_handler(tool::Registration& registration, MPI_T_event_dropped_cb_function* function);
void free_registration(tool::HandleId id, MPI_T_event_free_cb_function* function, void* user_data);

}  // namespace tern::binding
