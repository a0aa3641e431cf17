#include "base/error_target.hpp"

#include "base/error_codes.hpp"

namespace tern {

void ErrorTarget::set_error_handler(ErrorHandler& handler, ObjectKind kind) {
    if (handler.user().function && handler.user().kind != kind) {
        fail(ErrorClass::arg, "the error handler was made for a {}, not for a {}", name_of(handler.user().kind),
             name_of(kind));
    }
    handler_ = handler;
}

void ErrorTarget::raise(const Error& error) { throw TargetedError(error, *this, false); }

void ErrorTarget::call_error_handler(ErrorClass code) {
    const std::string text = is_error_code(code) ? error_string(code) : "an unknown code";
    throw TargetedError(Error(code, "the program raised an error: " + text), *this, true);
}

}  // namespace tern
