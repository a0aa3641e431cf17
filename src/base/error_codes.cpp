#include "base/error_codes.hpp"

#include <algorithm>
#include <map>
#include <optional>

namespace tern {
namespace {

// In the order of ErrorClass. One string, since an array of pointers would need relocating at every start.
constexpr std::string_view class_descriptions =
    "no error|invalid buffer|invalid count|invalid datatype|invalid tag|invalid communicator|invalid rank|"
    "invalid request|invalid root|invalid group|invalid operation|invalid topology|invalid dimensions|"
    "invalid argument|unknown error|message truncated|other error|internal error|request still pending|"
    "the error is in a status|permission denied|invalid access mode|invalid assertion|invalid file name|"
    "invalid base address|data conversion failed|invalid displacement|data representation already defined|"
    "file exists|file in use|invalid file|invalid info key|no such info key|invalid info value|invalid info object|"
    "input or output failed|invalid keyval|invalid lock type|unknown service name|out of memory|"
    "arguments differ between processes|no space left|no such file|invalid port|quota exceeded|read-only file|"
    "memory cannot be attached|conflicting accesses to a window|access outside a window|memory cannot be shared|"
    "wrong synchronisation of a window|invalid service name|invalid size|spawning failed|"
    "unsupported data representation|unsupported operation|invalid window|wrong flavour of window|a process aborted|"
    "value too large|invalid session|invalid error handler|ABI error|"
    "a process has failed|a process has failed, and the receive is still pending|the communicator is revoked|"
    "the tool interface cannot start|not accessible now|the tool interface has not started|not supported|"
    "out of memory in the tool interface|invalid use of the tool interface|invalid index|invalid item|"
    "invalid performance session|invalid tool handle|invalid name|out of tool handles|out of performance sessions|"
    "the variable cannot be set now|the variable can never be set|the variable cannot be written|"
    "the variable cannot be started or stopped|the variable cannot be read and reset at once|";
static_assert(std::count(class_descriptions.begin(), class_descriptions.end(), '|') == static_cast<int>(added_code(0)));

std::string_view description_of(ErrorClass error_class) {
    std::string_view rest = class_descriptions;
    for (int skipped = 0; skipped < static_cast<int>(error_class); ++skipped) rest.remove_prefix(rest.find('|') + 1);
    return rest.substr(0, rest.find('|'));
}

bool is_predefined(ErrorClass code) { return code >= ErrorClass::success && code <= ErrorClass::last_predefined; }

struct AddedCode {
    ErrorClass error_class;
    std::optional<std::string> text;
    int codes = 0;  // in this class
};

struct ErrorRegistry {
    std::map<ErrorClass, AddedCode> added;
    std::map<ErrorClass, std::string> latest;
};

ErrorRegistry& error_registry() {
    static auto& registry = *new ErrorRegistry;
    return registry;
}

AddedCode& find_added(ErrorClass code) {
    const auto found = error_registry().added.find(code);
    if (found == error_registry().added.end()) fail(ErrorClass::arg, "the program did not add this error code");
    return found->second;
}

void forget_added(ErrorClass code) {
    if (find_added(code).text) fail(ErrorClass::arg, "the code still has a string; call MPI_Remove_error_string first");
    error_registry().added.erase(code);
}

}  // namespace

bool is_error_code(ErrorClass code) { return is_predefined(code) || error_registry().added.contains(code); }

ErrorClass class_of(ErrorClass code) { return is_predefined(code) ? code : find_added(code).error_class; }

std::string error_string(ErrorClass code) {
    if (!is_predefined(code)) return find_added(code).text.value_or("");
    const auto latest = error_registry().latest.find(code);
    if (latest == error_registry().latest.end()) return std::string(description_of(code));
    return fmt::format("{}: {}", description_of(code), latest->second);
}

void remember_error(ErrorClass error_class, std::string message) {
    error_registry().latest[error_class] = std::move(message);
}

int added_code_count() {
    const auto& added = error_registry().added;
    return added.empty() ? 0 : number_of_added(added.rbegin()->first) + 1;
}

ErrorClass add_error_class() {
    const ErrorClass error_class = added_code(added_code_count());
    error_registry().added[error_class] = {error_class};
    return error_class;
}

ErrorClass add_error_code(ErrorClass error_class) {
    if (class_of(error_class) != error_class) fail(ErrorClass::arg, "errorclass is a code, not a class");
    const ErrorClass code = added_code(added_code_count());
    error_registry().added[code] = {error_class};
    if (!is_predefined(error_class)) ++find_added(error_class).codes;
    return code;
}

void add_error_string(ErrorClass code, std::string_view text) { find_added(code).text = text; }

void remove_error_class(ErrorClass error_class) {
    const AddedCode& added = find_added(error_class);
    if (added.error_class != error_class) fail(ErrorClass::arg, "errorclass is a code, not a class");
    if (added.codes > 0) fail(ErrorClass::arg, "the class still has {} codes; remove them first", added.codes);
    forget_added(error_class);
}

void remove_error_code(ErrorClass code) {
    const ErrorClass error_class = find_added(code).error_class;
    if (error_class == code) fail(ErrorClass::arg, "errorcode is a class; call MPI_Remove_error_class");
    forget_added(code);
    if (!is_predefined(error_class)) --find_added(error_class).codes;
}

void remove_error_string(ErrorClass code) {
    AddedCode& added = find_added(code);
    if (!added.text) fail(ErrorClass::arg, "the code has no string");
    added.text.reset();
}

}  // namespace tern
