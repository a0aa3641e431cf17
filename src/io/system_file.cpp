#include "io/system_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <climits>
#include <cstdlib>

#include "base/error.hpp"
#include "base/lock.hpp"
#include "base/system.hpp"

namespace tern {
namespace {

// Other MPIs pick a driver by these. Here every file system goes through the kernel.
std::string_view without_driver_prefix(std::string_view name) {
    for (const std::string_view prefix : {"ufs:", "nfs:", "lustre:", "gpfs:", "xfs:", "panfs:", "pvfs2:", "beegfs:"}) {
        if (name.size() >= prefix.size() && strncasecmp(name.data(), prefix.data(), prefix.size()) == 0) {
            return name.substr(prefix.size());
        }
    }
    return name;
}

ErrorClass class_of_errno(int number) {
    switch (number) {
        case EACCES:
        case EPERM: return ErrorClass::access;
        case ENOENT: return ErrorClass::no_such_file;
        case EEXIST: return ErrorClass::file_exists;
        case ENAMETOOLONG:
        case ENOTDIR:
        case EISDIR:
        case ELOOP: return ErrorClass::bad_file;
        case ENOSPC: return ErrorClass::no_space;
        case EDQUOT: return ErrorClass::quota;
        case EROFS: return ErrorClass::read_only;
        case EBUSY:
        case ETXTBSY: return ErrorClass::file_in_use;
        case ENOMEM: return ErrorClass::no_mem;
        default: return ErrorClass::io;
    }
}

int failure_with(int number) {
    errno = number;
    return -1;
}

}  // namespace

// Makes a system call, and again if a signal cuts it short.
template <class Call>
auto SystemFile::attempt(const char* action, Call call) const {
    const ErrnoKeeper keeper;
    const Unlocked unlocked;
    for (;;) {
        if (const auto result = call(); result >= 0) return result;
        if (const int number = errno; number != EINTR) {
            const std::string what = fmt::format("cannot {} \"{}\"", action, path_);
            errno = number;
            fail_with_errno(class_of_errno(number), what);
        }
    }
}

SystemFile::SystemFile(std::string_view name) : path_(without_driver_prefix(name)) {}

void SystemFile::open(int flags, unsigned permissions) {
    descriptor_ = Descriptor(attempt("open", [&] { return ::open(path_.c_str(), flags | O_CLOEXEC, permissions); }));
    struct stat facts;
    attempt("open", [&] {
        return fstat(descriptor_.get(), &facts) < 0 ? -1 : S_ISDIR(facts.st_mode) ? failure_with(EISDIR) : 0;
    });
}

void SystemFile::pin_path() {
    if (path_.starts_with('/')) return;
    char directory[PATH_MAX];
    attempt("find the directory of", [&] { return getcwd(directory, sizeof directory) ? 0 : -1; });
    path_ = fmt::format("{}/{}", +directory, path_);
}

void SystemFile::close() {
    if (!descriptor_) return;
    const int number = descriptor_.release();
    attempt("close", [&] { return ::close(number) < 0 && errno != EINTR ? -1 : 0; });  // Linux closes it even then
}

void SystemFile::remove() const {
    attempt("delete", [&] { return unlink(path_.c_str()); });
}

Count SystemFile::read(Offset offset, std::span<std::byte> to) const {
    Count done = 0;
    while (done < std::ssize(to)) {
        const Count bytes =
            attempt("read", [&] { return pread(descriptor_.get(), &to[done], to.size() - done, offset + done); });
        if (bytes == 0) break;
        done += bytes;
    }
    return done;
}

void SystemFile::write(Offset offset, std::span<const std::byte> from) {
    for (Count done = 0; done < std::ssize(from); unsynced_ = true) {
        done +=
            attempt("write", [&] { return pwrite(descriptor_.get(), &from[done], from.size() - done, offset + done); });
    }
}

Offset SystemFile::size() const {
    struct stat facts;
    attempt("get the size of", [&] { return fstat(descriptor_.get(), &facts); });
    return facts.st_size;
}

void SystemFile::resize(Offset size) {
    attempt("resize", [&] { return ftruncate(descriptor_.get(), size); });
    unsynced_ = true;
}

void SystemFile::preallocate(Offset size) {
    if (size == 0) return;
    attempt("reserve space for", [&] {
        const int error = posix_fallocate(descriptor_.get(), 0, size);
        return error == 0 ? 0 : failure_with(error);
    });
    unsynced_ = true;
}

void SystemFile::sync() {
    if (!std::exchange(unsynced_, false)) return;
    // EINVAL is for files such as /dev/null, which have no storage.
    attempt("sync", [&] { return fdatasync(descriptor_.get()) < 0 && errno != EINVAL ? -1 : 0; });
}

SystemFile::RangeLock::RangeLock(SystemFile& file, Direction direction, Offset offset, Count size)
    : file_(file), among_threads_(file.range_holder_, std::defer_lock) {
    const short kind = direction == Direction::read ? F_RDLCK : F_WRLCK;
    struct flock range = {.l_type = kind, .l_whence = SEEK_SET, .l_start = offset, .l_len = size};
    file.attempt("lock, as atomic mode must,", [&] {
        if (!among_threads_) among_threads_.lock();
        return fcntl(file.descriptor_.get(), F_OFD_SETLKW, &range);
    });
}

SystemFile::RangeLock::~RangeLock() {
    const ErrnoKeeper keeper;
    struct flock everything = {.l_type = F_UNLCK, .l_whence = SEEK_SET};
    fcntl(file_.descriptor_.get(), F_OFD_SETLK, &everything);
}

}  // namespace tern
