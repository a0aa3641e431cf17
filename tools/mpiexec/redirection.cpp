#include "mpiexec/redirection.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "launch/text.hpp"
#include "mpiexec/elf_file.hpp"
#include "redirect/libraries.hpp"

namespace tern::mpiexec {
namespace {

// Where the audit library lies; the table's paths start from there.
std::string redirect_directory() {
    const std::string executable = own_executable();
    return executable.substr(0, executable.rfind('/', executable.rfind('/') - 1)) + "/lib/tern/";
}

// Whether the loader's own search for `library` would end at ours.
bool finds_ours(const launch::MpiLibrary& library, const std::string& search_path) {
    for (const std::string_view directory : launch::split(search_path, ":")) {
        if (directory.find('$') != directory.npos) return false;
        const std::string file = fmt::format("{}/{}", directory, library.name);
        if (access(file.c_str(), F_OK) == 0) return same_file(file, redirect_directory() + library.replacement);
    }
    return false;
}

bool is_built_for_tern(const std::string& file, const Environment& environment) {
    const Dependencies needs = dependencies_of(file);
    const std::string path = fmt::format("{}:{}:{}", needs.rpath, environment.get("LD_LIBRARY_PATH"), needs.runpath);
    bool needs_mpi = false;
    for (const std::string& name : needs.libraries) {
        const launch::MpiLibrary* library = launch::mpi_library_named(name);
        if (library && !finds_ours(*library, path)) return false;
        needs_mpi = needs_mpi || library;
    }
    return needs_mpi;
}

bool needs_redirection(const Command& command, const Environment& environment) {
    if (!command.file.ends_with("/valgrind")) return !is_built_for_tern(command.file, environment);
    return std::none_of(command.arguments.begin(), command.arguments.end(), [&](const std::string& word) {
        return is_built_for_tern(resolve(word, command.directory), environment);
    });
}

}  // namespace

void redirect_to_tern(const Command& command, Environment& environment) {
    if (!needs_redirection(command, environment)) return;
    // Under an audit library, the clean-up that valgrind asks of glibc frees memory that malloc never gave out.
    if (environment.get("VALGRIND_OPTS").find("--run-libc-freeres") == std::string::npos)
        environment.set("VALGRIND_OPTS", "--run-libc-freeres=no " + environment.get("VALGRIND_OPTS"));
    environment.prepend("LD_AUDIT", redirect_directory() + redirect::audit_library);
    if (environment.get("GLIBC_TUNABLES").find(redirect::static_tls_tunable) == std::string::npos)
        environment.prepend("GLIBC_TUNABLES",
                            fmt::format("{}{}", redirect::static_tls_tunable, redirect::spare_static_tls));
}

}  // namespace tern::mpiexec
