#include "mpiexec/trace.hpp"

#include <dirent.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <memory>

#include "base/error.hpp"
#include "launch/machine.hpp"
#include "mpiexec/process.hpp"

namespace tern::mpiexec {

std::string from_root(const std::string& path) {
    return path.starts_with('/') ? path : launch::current_directory() + '/' + path;
}

void claim_directory(std::string& directory, std::string_view flag) {
    directory = from_root(directory);
    if (mkdir(directory.c_str(), 0777) != 0 && errno != EEXIST)
        fail_with_errno(ErrorClass::io, "cannot create " + directory);
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(directory.c_str()), closedir);
    if (!listing) fail_with_errno(ErrorClass::io, fmt::format("cannot {} into {}", flag, directory));
    while (const dirent* entry = readdir(listing.get())) {
        if (const std::string_view name = entry->d_name; name != "." && name != "..")
            fail(ErrorClass::io, "--{} needs a new or empty directory, but {} holds {}", flag, directory, name);
    }
}

void prepare_trace(Options& options) {
    claim_directory(options.trace_directory, "trace");
    options.variables.push_back("TERN_TRACE=" + options.trace_directory);
}

void convert_trace(const std::string& directory) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);  // the job is over, so an interrupt should end the conversion

    const std::string mpiexec = own_executable();
    std::string words[] = {mpiexec.substr(0, mpiexec.rfind('/')) + "/tern", "convert", directory};
    char* const arguments[] = {words[0].data(), words[1].data(), words[2].data(), nullptr};
    pid_t converter = 0;
    if (const int error = posix_spawn(&converter, arguments[0], nullptr, nullptr, arguments, environ)) {
        std::fprintf(stderr, "mpiexec: cannot run %s: %s\n", arguments[0], std::strerror(error));
        return;
    }
    waitpid(converter, nullptr, 0);
}

}  // namespace tern::mpiexec
