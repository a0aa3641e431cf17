#include "kinds/values.hpp"

#include "comm/environment.hpp"

namespace tern::binding {

void reject_null_pointer(const char* name) { fail(ErrorClass::arg, "{} is a null pointer", name); }

void reject_predefined_handle() { fail_outside_mpi(); }

void reject_negative(Count value, const char* name, ErrorClass error_class) {
    fail(error_class, "{} is negative: {}", name, value);
}

void store_string(std::string_view text, char* to, Count capacity) {
    if (capacity > 0) to[text.copy(to, capacity - 1)] = '\0';
}

}  // namespace tern::binding
