#include "io/system_file.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <vector>

#include "base/error.hpp"
#include "base/lock.hpp"
#include "base/system.hpp"

namespace tern {
namespace {

constexpr Count preallocated_piece_bytes = 4_MiB;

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

// An NFS client believes for up to a minute what a name stood for, or that it stood for nothing, unless it learns that
// the directory has changed: see "Directory entry caching" in nfs(5). A failure is left to the call that uses the name.
void SystemFile::refresh_directory() const {
    const std::string directory = path_.substr(0, path_.rfind('/') + 1) + ".";
    struct statx facts;
    attempt("look for", [&] {
        statx(AT_FDCWD, directory.c_str(), AT_STATX_FORCE_SYNC, STATX_MTIME, &facts);
        return 0;
    });
}

struct statx SystemFile::current_facts() const {
    struct statx facts;
    attempt("get the size of", [&] {
        return statx(descriptor_.get(), "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_SIZE | STATX_BLOCKS, &facts);
    });
    return facts;
}

long SystemFile::file_system_type() const {
    struct statfs system;
    attempt("open", [&] { return fstatfs(descriptor_.get(), &system); });
    return system.f_type;
}

void SystemFile::open(int flags, unsigned permissions, Sharing sharing, Striping wish) {
    const auto open_with = [&](int all_flags) {
        descriptor_ =
            Descriptor(attempt("open", [&] { return ::open(path_.c_str(), all_flags | O_CLOEXEC, permissions); }));
    };
    refresh_directory();
    const bool sets_striping = (flags & O_CREAT) != 0 && wish != Striping{};
    open_with(sets_striping ? flags | lustre::delay_layout : flags);
    if (sets_striping && file_system_type() == lustre::file_system_type &&
        !attempt("stripe", [&] { return lustre::try_to_set_striping(descriptor_.get(), wish) ? 1 : 0; })) {
        close();
        open_with(flags & ~O_EXCL);  // an ordinary opening gives the file the default layout
    }

    struct stat facts;
    attempt("open", [&] {
        return fstat(descriptor_.get(), &facts) < 0 ? -1 : S_ISDIR(facts.st_mode) ? failure_with(EISDIR) : 0;
    });
    if (sharing == Sharing::none || !S_ISREG(facts.st_mode)) return;

    // An NFS client reads from stale pages, and widens a write to its page, which undoes what others wrote there. Locks
    // would cure that only where the mount has them. O_DIRECT always does, and needs no alignment on NFS: see open(2).
    uncached_ = file_system_type() == NFS_SUPER_MAGIC;
    if (uncached_) attempt("turn off the cache for", [&] { return fcntl(descriptor_.get(), F_SETFL, O_DIRECT); });
}

Striping SystemFile::striping() const {
    if (file_system_type() != lustre::file_system_type) return {};
    const ErrnoKeeper keeper;
    const Unlocked unlocked;
    return lustre::striping_of(descriptor_.get());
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
    refresh_directory();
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

Offset SystemFile::size() const { return static_cast<Offset>(current_facts().stx_size); }

void SystemFile::resize(Offset size) {
    current_facts();  // an NFS client drops a change to the size that it last heard of
    attempt("resize", [&] { return ftruncate(descriptor_.get(), size); });
    unsynced_ = true;
}

void SystemFile::preallocate(Offset size) {
    if (size == 0) return;
    const bool reserved = attempt("reserve space for", [&] {
        return fallocate(descriptor_.get(), 0, 0, size) == 0 ? 1 : errno == EOPNOTSUPP ? 0 : -1;
    });
    if (!reserved) preallocate_by_writing(size);
    unsynced_ = true;
}

// posix_fallocate would do this with a call for each block, and only through a descriptor that can read.
void SystemFile::preallocate_by_writing(Offset size) {
    const struct statx facts = current_facts();
    const auto end = static_cast<Offset>(facts.stx_size);
    std::vector<std::byte> memory(std::min(size, preallocated_piece_bytes));
    const auto piece = [&](Offset from, Offset to) {
        return std::span(memory).first(std::min(to - from, std::ssize(memory)));
    };
    for (Offset at = end; at < size; at += std::ssize(memory)) write(at, piece(at, size));

    // Holes are filled by writing back what is there, if the file's permissions let it be read.
    if (facts.stx_blocks * S_BLKSIZE >= facts.stx_size) return;
    SystemFile reader(fmt::format("/proc/self/fd/{}", descriptor_.get()));
    try {
        reader.open(O_RDONLY, 0, Sharing::possible);
    } catch (const Error& error) {
        if (error.error_class() == ErrorClass::access) return;
        throw;
    }
    for (Offset at = 0, stop = std::min(end, size); at < stop; at += std::ssize(memory)) {
        write(at, std::span(memory).first(reader.read(at, piece(at, stop))));
    }
}

void SystemFile::sync() {
    if (!std::exchange(unsynced_, false)) return;
    // EINVAL is for files such as /dev/null, which have no storage.
    attempt("sync", [&] { return fdatasync(descriptor_.get()) < 0 && errno != EINVAL ? -1 : 0; });
}

bool SystemFile::finds_locked(Offset offset) const {
    struct flock range = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = offset, .l_len = 1};
    return attempt("examine the locks of", [&] {
        return fcntl(descriptor_.get(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK ? 1 : 0;
    });
}

SystemFile::RangeLock::RangeLock(SystemFile& file, Direction direction, Offset offset, Count size)
    : file_(file), among_threads_(file.range_holder_, std::defer_lock) {
    const short kind = direction == Direction::read ? F_RDLCK : F_WRLCK;
    struct flock range = {.l_type = kind, .l_whence = SEEK_SET, .l_start = offset, .l_len = size};
    file.attempt("lock", [&] {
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
