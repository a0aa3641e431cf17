#include "kinds/errors.hpp"

#include <algorithm>
#include <stdexcept>

#include "base/breach.hpp"
#include "base/system.hpp"
#include "comm/communicator.hpp"
#include "kinds/cxx_support.hpp"
#include "launch/job.hpp"
#include "survey/stack.hpp"

namespace tern::binding {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr int first_added_code = MPI_ERR_LASTCODE + 1;

Error as_error(const std::exception& thrown) {
    if (const auto* error = dynamic_cast<const Error*>(&thrown)) return *error;
    if (dynamic_cast<const std::bad_alloc*>(&thrown) || dynamic_cast<const std::length_error*>(&thrown)) {
        return {ErrorClass::no_mem, "the call needs more memory than there is"};
    }
    return {ErrorClass::intern, thrown.what()};
}

// MPI-4 moved these errors from MPI_COMM_WORLD to MPI_COMM_SELF. Older programs set a handler only on the first.
ErrorTarget* target_of_loose_errors() {
    Communicator* self = Communicator::find(Communicator::self_slot);
    Communicator* world = Communicator::find(Communicator::world_slot);
    return self && self->was_given_error_handler() ? self : world;
}

// The error may be that this process cannot join its job, and then it has no rank.
std::string speaker() try { return fmt::format("tern: rank {}", launch::join().rank); } catch (const std::exception&) {
    return "tern";
}

[[noreturn]] void end_job(const Error& error, const char* call) {
    const int status = to_code(class_of(is_error_code(error.error_class()) ? error.error_class() : ErrorClass::other));
    survey::abort_at_call(status % 256 != 0 ? status % 256 : 1,
                          fmt::format("{}: {}: {}", speaker(), call, error.what()));
}

ErrorHandler& handler_of(const ErrorTarget* target, const char* call) {
    try {
        return target ? target->error_handler() : initial_error_handler();
    } catch (const Error& bad_setting) {
        end_job(bad_setting, call);
    }
}

// MPICH's C++ bindings throw when they see the code. Open MPI's ignore it, and so one line tells the user.
void leave_for_cxx(int code, const Error& error, const char* call) {
    if constexpr (this_abi == Abi::openmpi) {
        if (std::exchange(MPI::mpi_errno, code) != MPI_SUCCESS) return;
        fmt::print(stderr, "{}: {}: {}; Open MPI's C++ bindings throw nothing, and set MPI::mpi_errno\n", speaker(),
                   call, error.what());
    }
}

Verdict record(const Error& error, const char* call) {
    remember_error(error.error_class(), fmt::format("{}: {}", call, error.what()));
    const int code = to_code(error.error_class());
    return {nullptr, 0, code, code};
}

}  // namespace

int to_code(ErrorClass error) {
    if (error < ErrorClass::success) return -static_cast<int>(error);
    if (error > ErrorClass::last_predefined) return first_added_code + number_of_added(error);
    return error_codes[static_cast<int>(error)];
}

ErrorClass from_code(int code) {
    if (code >= first_added_code) return added_code(code - first_added_code);
    const auto* found = std::find(error_codes.begin(), error_codes.end(), code);
    if (found != error_codes.end()) return static_cast<ErrorClass>(found - error_codes.begin());
    return static_cast<ErrorClass>(code > 0 ? -code : -MPI_ERR_LASTCODE);
}

ErrorClass class_of_any(ErrorClass code) {
    if (code >= ErrorClass::success) return class_of(code);
    tolerate_breach(ErrorClass::arg, "errorcode is no error code");
    return ErrorClass::unknown;
}

std::string string_of_any(ErrorClass code, int number) {
    if (code >= ErrorClass::success) return error_string(code);
    tolerate_breach(ErrorClass::arg, "errorcode is no error code");
    return fmt::format("unknown error: {} is no error code", number);
}

void check_callback(int code, const char* callback) {
    if (code != MPI_SUCCESS) fail(from_code(code), "the program's {} returned the error {}", callback, code);
}

int Verdict::deliver() {
    if (handler) handler(&handle, &code);
    return result;
}

Verdict judge(const std::exception& thrown, const char* call, FindTarget find, std::uintptr_t bits) noexcept {
    const ErrnoKeeper keeper;
    const Locked locked;
    const Error error = as_error(thrown);
    const auto* targeted = dynamic_cast<const TargetedError*>(&thrown);

    Ref<ErrorTarget> target = targeted ? std::move(targeted->target) : find ? find(bits) : nullptr;
    if (!target) target = target_of_loose_errors();
    ErrorHandler& handler = handler_of(target.get(), call);

    const bool requested = targeted && targeted->requested;
    Verdict verdict = requested ? Verdict{nullptr, 0, to_code(error.error_class()), MPI_SUCCESS} : record(error, call);
    if (handler.user().function) {
        verdict.handler = handler.user().function;
        verdict.handle = handler.user().handle_of(*target);
    } else if (handler.is(PredefinedHandler::errors_throw_exceptions)) {
        leave_for_cxx(verdict.code, error, call);
    } else if (!handler.is(PredefinedHandler::errors_return)) {
        end_job(error, call);
    }
    return verdict;
}

Verdict judge_without_handler(const std::exception& thrown, const char* call) noexcept {
    const Locked locked;
    const Error error = as_error(thrown);
    if (error.error_class() >= ErrorClass::t_cannot_init) return record(error, call);
    return record(
        {error.error_class() == ErrorClass::no_mem ? ErrorClass::t_memory : ErrorClass::t_invalid, error.what()}, call);
}

}  // namespace tern::binding
