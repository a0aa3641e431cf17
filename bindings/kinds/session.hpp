// What the calls of the sessions model need beyond the common kinds.
#pragma once

#include "comm/process_sets.hpp"
#include "kinds/values.hpp"

namespace tern::binding {

// Takes the errors of a call that is given a handler for an object which does not exist yet. The caller owns it.
// Null if the handler is invalid or for another kind of object.
inline ErrorTarget* stand_in(std::uintptr_t handler_bits, ObjectKind kind) {
    ErrorHandler* handler = ErrorHandler::find(slot_of<ErrorHandler>(from_bits<ErrorHandler>(handler_bits)));
    if (!handler || (handler->user().function && handler->user().kind != kind)) return nullptr;
    auto* target = new ErrorTarget;
    target->set_error_handler(*handler, kind);
    return target;
}

// A capacity of 0 asks for the capacity that is needed.
inline void get_process_set_name(int index, int& capacity, char* to) {
    const std::string_view name = process_set_at(index);
    if (capacity > 0) store_string(name, required(to, "pset_name"), capacity);
    capacity = static_cast<int>(name.size()) + 1;
}

}  // namespace tern::binding
