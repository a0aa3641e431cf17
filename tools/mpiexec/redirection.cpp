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

const redirect::Library* replaced_library(const std::string& name) {
    const auto* library = std::find_if(std::begin(redirect::libraries), std::end(redirect::libraries),
                                       [&](const redirect::Library& candidate) { return name == candidate.name; });
    return library == std::end(redirect::libraries) ? nullptr : library;
}

// Whether the loader's own search for `library` would end at ours.
bool finds_ours(const redirect::Library& library, const std::string& search_path) {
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
        const redirect::Library* library = replaced_library(name);
        if (library && !finds_ours(*library, path)) return false;
        needs_mpi = needs_mpi || library;
    }
    return needs_mpi;
}

// Valgrind reports errors in any process with an audit library. The search path does instead, and since a program's
// RPATH would beat that, the libraries that the command's files name are preloaded.
void redirect_without_audit(const Command& command, Environment& environment) {
    const std::string directory = redirect_directory();
    for (const char* family : {"mpich", "openmpi"}) environment.prepend("LD_LIBRARY_PATH", directory + family);
    for (const std::string& word : command.arguments) {
        const std::string file = word.starts_with('/') ? word : command.directory + '/' + word;
        if (is_built_for_tern(file, environment)) continue;
        for (const std::string& name : dependencies_of(file).libraries) {
            if (const redirect::Library* library = replaced_library(name))
                environment.prepend("LD_PRELOAD", directory + library->replacement);
        }
    }
}

}  // namespace

void redirect_to_tern(const Command& command, Environment& environment) {
    if (is_built_for_tern(command.file, environment)) return;
    const auto is_valgrind = [](const std::string& word) { return ('/' + word).ends_with("/valgrind"); };
    if (std::any_of(command.arguments.begin(), command.arguments.end(), is_valgrind))
        return redirect_without_audit(command, environment);

    environment.prepend("LD_AUDIT", redirect_directory() + redirect::audit_library);
    if (environment.get("GLIBC_TUNABLES").find(redirect::static_tls_tunable) == std::string::npos)
        environment.prepend("GLIBC_TUNABLES",
                            fmt::format("{}{}", redirect::static_tls_tunable, redirect::spare_static_tls));
}

}  // namespace tern::mpiexec
