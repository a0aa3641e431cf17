#include "mpiexec/locate.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.hpp"
#include "launch/text.hpp"
#include "mpiexec/process.hpp"

namespace tern::mpiexec {
namespace {

// The kernel would say only that there is no such file, or leave the script to the wrong interpreter.
void check_script(const std::string& file) {
    char start[256];  // what the kernel looks at
    const Descriptor script(open(file.c_str(), O_RDONLY | O_CLOEXEC));
    const std::string_view text(start, std::max<ssize_t>(read(script.get(), start, sizeof start), 0));
    const std::string_view line = text.substr(0, text.find('\n'));
    const auto refuse = [&](std::string_view cause) { fail(ErrorClass::spawn, "cannot start {}: {}", file, cause); };
    if (line.starts_with("\xFF\xFE") || line.starts_with("\xFE\xFF")) refuse("it is UTF-16; save it as UTF-8");
    if (line.starts_with("\xEF\xBB\xBF")) refuse("it begins with a byte order mark; save it without one");
    if (line.find('\0') != line.npos) return;
    const bool tolerates_crlf = line.find("perl -") != line.npos;
    if (line.ends_with('\r') && !tolerates_crlf) refuse("it has CRLF line endings; convert it with dos2unix");
    if (!line.starts_with("#!")) return;
    const std::vector<std::string_view> words = launch::split(line.substr(2), " \t");
    if (!words.empty() && words[0].starts_with('/') && access(std::string(words[0]).c_str(), F_OK) != 0)
        refuse(fmt::format("its interpreter {:?} does not exist", words[0]));
}

}  // namespace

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
        if (S_ISREG(status.st_mode) && access(file.c_str(), X_OK) == 0) {
            check_script(file);
            return file;
        }
        reason = EACCES;
    }
    if (name.ends_with('\r'))
        fail(ErrorClass::spawn, "cannot start {:?}: the job script seems to have CRLF line endings", name);
    errno = reason;
    fail_with_errno(ErrorClass::spawn, "cannot start " + name);
}

}  // namespace tern::mpiexec
