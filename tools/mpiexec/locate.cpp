#include "mpiexec/locate.hpp"

#include <sys/stat.h>

#include "base/error.hpp"
#include "launch/text.hpp"
#include "mpiexec/process.hpp"

namespace tern::mpiexec {

std::string locate(const Program& program, const std::string& path_variable, const std::string& launch_directory) {
    const std::string& name = program.command[0];
    const bool bare = name.find('/') == name.npos;
    const std::string path = bare ? program.search_path + ':' + path_variable : "";
    std::vector<std::string_view> directories = launch::split(path, ":");
    directories.insert(directories.end(), {program.directory, launch_directory});

    int reason = ENOENT;
    for (const std::string_view directory : directories) {
        std::string file = resolve(name, resolve(std::string(directory), program.directory));
        struct stat status {};
        if (stat(file.c_str(), &status) != 0) continue;
        if (S_ISREG(status.st_mode) && access(file.c_str(), X_OK) == 0) return file;
        reason = EACCES;
    }
    errno = reason;
    fail_with_errno(ErrorClass::spawn, "cannot start " + name);
}

}  // namespace tern::mpiexec
