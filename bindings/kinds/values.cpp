#include "kinds/values.hpp"

#include "comm/environment.hpp"
#include "launch/mixed_abis.hpp"

namespace tern::binding {

void reject_null_pointer(const char* name) { fail(ErrorClass::arg, "{} is a null pointer", name); }

void reject_predefined_handle() { fail_outside_mpi(); }

void reject_unknown_handle(ErrorClass error_class, const char* name, std::uintptr_t bits, const char* type) {
    const std::string symptom = fmt::format("{} ({:#x}) is not a valid {}", name, bits, type);
    launch::blame_mixed_abis(error_class, symptom);
    fail(error_class, "{}; was it freed, or never set?", symptom);
}

void reject_negative(Count value, const char* name, ErrorClass error_class) {
    fail(error_class, "{} is negative: {}", name, value);
}

void store_string(std::string_view text, char* to, Count capacity) {
    if (capacity > 0) to[text.copy(to, capacity - 1)] = '\0';
}

}  // namespace tern::binding
