// A libpmix.so.2 that passes each request, in PMI-1's words, to the launcher of test_pretended_launcher.py.
// A value's first letter gives its type: n for a number, s for a string, and b for bytes in hexadecimal.
// PMIx's prototypes differ between versions, so only its types are included.
#include <pmix_common.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

namespace {

int own_rank() { return std::atoi(std::getenv("PMIX_RANK")); }

std::string ask(const std::string& request) {
    const int launcher = std::atoi(std::getenv("LAUNCHER_FD"));
    dprintf(launcher, "cmd=%s\n", request.c_str());
    char line[4096];
    const ssize_t length = read(launcher, line, sizeof line);
    if (length < 1 || line[length - 1] != '\n') std::abort();
    return {line, line + length - 1};
}

std::string key_of(pmix_rank_t rank, const std::string& name) {
    return rank == PMIX_RANK_WILDCARD ? name : name + '-' + std::to_string(rank);
}

pmix_byte_object_t bytes_of(const std::string& digits) {
    const pmix_byte_object_t object{static_cast<char*>(std::malloc(digits.size() / 2)), digits.size() / 2};
    for (std::size_t at = 0; at < object.size; ++at)
        object.bytes[at] = static_cast<char>(std::stoi(digits.substr(2 * at, 2), nullptr, 16));
    return object;
}

}  // namespace

extern "C" {

pmix_status_t PMIx_Init(pmix_proc_t* self, pmix_info_t*, std::size_t) {
    self->rank = own_rank();
    return PMIX_SUCCESS;
}

pmix_status_t PMIx_Put(pmix_scope_t, const char* name, pmix_value_t* value) {
    std::string request = "put key=" + key_of(own_rank(), name) + " value=b";
    const char* const digits = "0123456789abcdef";
    for (const unsigned char byte : std::string(value->data.bo.bytes, value->data.bo.size))
        request += {digits[byte / 16], digits[byte % 16]};
    return ask(request).ends_with("rc=0") ? PMIX_SUCCESS : PMIX_ERROR;
}

pmix_status_t PMIx_Fence(const pmix_proc_t*, std::size_t, const pmix_info_t*, std::size_t) {
    ask("barrier_in");
    return PMIX_SUCCESS;
}

pmix_status_t PMIx_Get(const pmix_proc_t* owner, const char* name, const pmix_info_t*, std::size_t,
                       pmix_value_t** result) {
    const std::string found = "cmd=get_result rc=0 value=";
    const std::string answer = ask("get key=" + key_of(owner->rank, name));
    if (!answer.starts_with(found)) return PMIX_ERR_NOT_FOUND;
    const char type = answer[found.size()];
    const std::string text = answer.substr(found.size() + 1);
    pmix_value_t& value = *(*result = static_cast<pmix_value_t*>(std::malloc(sizeof(pmix_value_t))));
    if (type == 'n') value = {PMIX_UINT32, {.uint32 = static_cast<std::uint32_t>(std::stoul(text))}};
    if (type == 's') value = {PMIX_STRING, {.string = strdup(text.c_str())}};
    if (type == 'b') value = {PMIX_BYTE_OBJECT, {.bo = bytes_of(text)}};
    return PMIX_SUCCESS;
}

pmix_status_t PMIx_Commit() { return PMIX_SUCCESS; }
pmix_status_t PMIx_Finalize(const pmix_info_t*, std::size_t) { return PMIX_SUCCESS; }
pmix_status_t PMIx_Abort(int status, const char*, pmix_proc_t*, std::size_t) { _exit(status); }
const char* PMIx_Error_string(pmix_status_t) { return "the key already has a value"; }
}
