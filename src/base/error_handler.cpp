#include "base/error_handler.hpp"

#include "base/settings.hpp"

namespace tern {

const char* name_of(ObjectKind kind) {
    switch (kind) {
        case ObjectKind::communicator: return "communicator";
        case ObjectKind::datatype: return "datatype";
        case ObjectKind::window: return "window";
        case ObjectKind::file: return "file";
        case ObjectKind::session: return "session";
    }
    __builtin_unreachable();
}

ErrorHandler* ErrorHandler::find(Slot slot) {
    if (slot != 0 && slot < predefined_slots && !Registered::find(slot)) make<ErrorHandler>()->predefine(slot);
    return Registered::find(slot);
}

ErrorHandler& initial_error_handler() {
    // The setting's choices are in the order of PredefinedHandler.
    return *ErrorHandler::find(1 + setting(Setting::initial_error_handler));
}

}  // namespace tern
