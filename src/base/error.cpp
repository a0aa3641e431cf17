#include "base/error.hpp"

#include <cerrno>
#include <system_error>

namespace tern {

void throw_error(ErrorClass error_class, fmt::string_view format, fmt::format_args values) {
    throw Error(error_class, fmt::vformat(format, values));
}

void fail_with_errno(ErrorClass error_class, std::string_view action) {
    fail(error_class, "{}: {}", action, std::generic_category().message(errno));
}

}  // namespace tern
