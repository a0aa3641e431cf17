// The LD_AUDIT library that makes the dynamic loader find Tern when a program asks for another MPI; see rtld-audit(7).
// Unlike LD_LIBRARY_PATH it beats RPATH, and unlike LD_PRELOAD it need not know the family in advance.
// The loader calls these functions under its own lock.
#include <link.h>

#include "redirect/freestanding.hpp"
#include "redirect/libraries.hpp"

namespace tern::redirect {
namespace {

char** program_arguments;
char** program_environment;
bool too_late_to_restart;
unsigned long static_tls_needed;
Text own_directory;
Text answer;
Text scratch;

// The entry in the environment, or null.
char** find_variable(const char* name_and_equals) {
    for (char** entry = program_environment; *entry; ++entry) {
        if (after(name_and_equals, *entry)) return entry;
    }
    return nullptr;
}

const char* next_in_list(const char* list) {
    while (*list && *list++ != ':') {
    }
    return list;
}

// glibc passes these to a library's constructors.
[[gnu::constructor]] void remember_start(int /*count*/, char** arguments, char** environment) {
    program_arguments = arguments;
    program_environment = environment;
    char** const variable = find_variable("LD_AUDIT=");
    for (const char* item = variable ? after("LD_AUDIT=", *variable) : ""; *item; item = next_in_list(item)) {
        const char* name = base_name(own_directory.clear().append(item, ':').get());
        if (!after(audit_library, name)) continue;
        own_directory.truncate(name - own_directory.get());
        return;
    }
}

// Also for a name with the full version, such as libmpi.so.12.2.2.
char* replacement_for(const char* path) {
    for (const launch::MpiLibrary& library : launch::mpi_libraries) {
        const char* rest = after(library.name, base_name(path));
        if (rest && (*rest == '\0' || *rest == '.'))
            return answer.clear().append(own_directory.get()).append(library.replacement).get();
    }
    return nullptr;
}

// A link such as libmpi.so does not tell its family, but the file that it leads to does.
char* replacement_for_link(const char* path) {
    const long file = system_call(SYS_openat, AT_FDCWD, path, O_PATH | O_CLOEXEC);
    if (file < 0) return nullptr;
    scratch.read_link(answer.clear().append("/proc/self/fd/").append_number(file).get());
    system_call(SYS_close, file);
    return replacement_for(scratch.get());
}

unsigned long static_tls_of(const link_map& library) {
    bool uses_static_tls = false;
    for (const Elf64_Dyn* entry = library.l_ld; entry && entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == DT_FLAGS && (entry->d_un.d_val & DF_STATIC_TLS)) uses_static_tls = true;
    }
    if (!uses_static_tls) return 0;

    const auto* header = reinterpret_cast<const Elf64_Ehdr*>(library.l_addr);
    const auto* segments = reinterpret_cast<const Elf64_Phdr*>(library.l_addr + header->e_phoff);
    for (int index = 0; index < header->e_phnum; ++index) {
        if (segments[index].p_type == PT_TLS) return segments[index].p_memsz + segments[index].p_align;
    }
    return 0;
}

// When the loader is itself the command, it has dropped its own arguments.
bool started_by_kernel() {
    char** end = program_environment;
    while (*end) ++end;
    for (const auto* entry = reinterpret_cast<const Elf64_auxv_t*>(end + 1); entry->a_type != AT_NULL; ++entry) {
        if (entry->a_type == AT_BASE) return entry->a_un.a_val != 0;
    }
    return false;
}

// A sanitizer's library has far more static thread-local storage than the spare room. No code of the program has run
// yet, so the process can begin again with the room that it needs.
void restart_if_short_of_static_tls() {
    char** const tunables = find_variable("GLIBC_TUNABLES=");
    if (!tunables) return;
    unsigned long room = 0;
    for (const char* item = after("GLIBC_TUNABLES=", *tunables); *item; item = next_in_list(item)) {
        const char* digit = after(static_tls_tunable, item);
        if (digit) room = 0;
        for (; digit && *digit >= '0' && *digit <= '9'; ++digit) room = room * 10 + (*digit - '0');
    }
    if (static_tls_needed <= room || !started_by_kernel()) return;

    char* const original = *tunables;
    *tunables = answer.clear()
                    .append(original)
                    .append(":")
                    .append(static_tls_tunable)
                    .append_number(static_tls_needed + spare_static_tls)
                    .get();
    if (after(original, *tunables))
        system_call(SYS_execve, scratch.read_link("/proc/self/exe").get(), program_arguments, program_environment);
    *tunables = original;
}

}  // namespace
}  // namespace tern::redirect

using namespace tern::redirect;

#pragma GCC visibility push(default)
extern "C" {

// The functions here are the same in every version of the interface.
unsigned la_version(unsigned version) { return version; }

char* la_objsearch(const char* name, uintptr_t* /*cookie*/, unsigned /*flag*/) {
    char* replacement = nullptr;
    if (after("libmpi", base_name(name)) && !after(own_directory.get(), name)) {
        replacement = replacement_for(name);
        if (!replacement && base_name(name) != name) replacement = replacement_for_link(name);
    }
    return replacement ? replacement : const_cast<char*>(name);
}

unsigned la_objopen(link_map* object, Lmid_t name_space, uintptr_t* /*cookie*/) {
    // Valgrind would not follow a restart, so the program would run unchecked.
    if (after("vgpreload", base_name(object->l_name))) too_late_to_restart = true;
    const bool is_library = object->l_name[0] != '\0' && object->l_addr != 0;
    if (too_late_to_restart || name_space != LM_ID_BASE || !is_library) return 0;
    static_tls_needed += static_tls_of(*object);
    if (static_tls_needed > spare_static_tls) restart_if_short_of_static_tls();
    return 0;
}

// The first consistent state comes before any constructor runs.
void la_activity(uintptr_t* /*cookie*/, unsigned flag) {
    if (flag == LA_ACT_CONSISTENT) too_late_to_restart = true;
}
}
#pragma GCC visibility pop
