// Errors. The core throws them; the binding catches them once, adds the rank and the call, and invokes the handler.
#pragma once

#include <fmt/core.h>

#include <exception>
#include <string>
#include <utility>

namespace tern {

// The standard's error classes. Values past `last_predefined` are classes and codes that the program added.
enum class ErrorClass : int {
    // clang-format off
    success, buffer, count, type, tag, comm, rank, request, root, group, op, topology, dims, arg, unknown, truncate,
    other, intern, pending, in_status, access, amode, assert_, bad_file, base, conversion, disp, dup_datarep,
    file_exists, file_in_use, file, info_key, info_nokey, info_value, info, io, keyval, locktype, name, no_mem,
    not_same, no_space, no_such_file, port, quota, read_only, rma_attach, rma_conflict, rma_range, rma_shared,
    rma_sync, service, size, spawn, unsupported_datarep, unsupported_operation, win, rma_flavor, proc_aborted,
    value_too_large, session, errhandler, abi,
    // Those of fault tolerance.
    proc_failed, proc_failed_pending, revoked,
    // Those of the tool interface.
    t_cannot_init, t_not_accessible, t_not_initialized, t_not_supported, t_memory, t_invalid, t_invalid_index,
    t_invalid_item, t_invalid_session, t_invalid_handle, t_invalid_name, t_out_of_handles, t_out_of_sessions,
    t_cvar_set_not_now, t_cvar_set_never, t_pvar_no_write, t_pvar_no_startstop, t_pvar_no_atomic,
    last_predefined = t_pvar_no_atomic
    // clang-format on
};

// Whether the cause is a death or a revocation, which a program may recover from.
constexpr bool is_failure(ErrorClass error) { return error >= ErrorClass::proc_failed && error <= ErrorClass::revoked; }

class Error : public std::exception {
public:
    Error(ErrorClass error_class, std::string message) : class_(error_class), message_(std::move(message)) {}

    ErrorClass error_class() const { return class_; }
    const char* what() const noexcept override { return message_.c_str(); }

private:
    ErrorClass class_;
    std::string message_;
};

[[noreturn, gnu::cold]] void throw_error(ErrorClass error_class, fmt::string_view format, fmt::format_args values);

// Throws an Error. The message gives the values and the likely cause, in lower case and with no full stop.
// Values are copied so that a caller's fast path need not keep them in memory.
template <class... Values>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorClass error_class, fmt::format_string<Values...> format,
                                                 Values... values) {
    throw_error(error_class, format, fmt::make_format_args(values...));
}

// Throws "`action`: the system's reason" for the current errno.
[[noreturn, gnu::cold]] void fail_with_errno(ErrorClass error_class, std::string_view action);

}  // namespace tern
