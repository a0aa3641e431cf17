// What communicators, windows, files and sessions share: they take errors, and messages call them by name.
#pragma once

#include <string>

#include "base/error.hpp"
#include "base/error_handler.hpp"

namespace tern {

class ErrorTarget : public Object {
public:
    ErrorHandler& error_handler() const { return handler_ ? *handler_ : initial_error_handler(); }
    bool was_given_error_handler() const { return static_cast<bool>(handler_); }

    // `kind` is this object's own: a program's handler must have been made for it.
    void set_error_handler(ErrorHandler& handler, ObjectKind kind);
    // From an object of the same kind.
    void inherit_error_handler(const ErrorTarget& parent) { handler_ = parent.handler_; }

    // Throws the error for this object's handler, whichever objects the call names: MPI_Wait names none.
    [[noreturn, gnu::cold]] void raise(const Error& error);
    // The same for MPI_Comm_call_errhandler and its kin, which succeed if the handler returns.
    [[noreturn, gnu::cold]] void call_error_handler(ErrorClass code);

    void set_name(std::string_view text) { name = text.substr(0, text.find_last_not_of(' ') + 1); }

    std::string name;

private:
    Ref<ErrorHandler> handler_;
};

class TargetedError : public Error {
public:
    TargetedError(const Error& error, ErrorTarget& to, bool asked) : Error(error), target(to), requested(asked) {}

    mutable Ref<ErrorTarget> target;  // the binding takes it, since it may be dropped only under the lock
    bool requested;                   // by the program
};

}  // namespace tern
