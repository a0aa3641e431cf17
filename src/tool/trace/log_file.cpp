#include "tool/trace/log_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <system_error>

#include "base/error.hpp"
#include "launch/client.hpp"
#include "launch/job.hpp"

namespace tern::tool {

LogFile::LogFile(std::string path, const survey::event_log::Preamble& preamble)
    : path_(std::move(path)), file_(open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
    if (!file_) fail_with_errno(ErrorClass::io, "cannot create " + path_);
    if (make_room(sizeof preamble))
        next_ = std::copy_n(reinterpret_cast<const char*>(&preamble), sizeof preamble, next_);
}

bool LogFile::move_window(Count room) {
    constexpr Count largest_page = 64_KiB;
    if (!file_) return false;
    const ErrnoKeeper keeper;
    const Count length = window_offset_ + (next_ - window_), used = length % largest_page, offset = length - used;
    // A short trace takes little disk, and a long one few system calls.
    const Count size = std::max(std::clamp(offset, 256_KiB, 2_MiB), round_up(used + room + 1, largest_page));
    // Taking the space now turns a full disk into an error here, and not a bus error at a later store.
    int error = posix_fallocate(file_.get(), offset, size);
    void* window = error ? MAP_FAILED : mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), offset);
    if (window == MAP_FAILED) {
        error = error ? error : errno;
        launch::print_message(
            fmt::format("tern: rank {}: the trace stops here, and the job goes on: cannot extend {}: {}",
                        launch::job().rank, path_, std::generic_category().message(error)));
        if (next_) *next_ = static_cast<char>(survey::event_log::Kind::stopped);
        file_ = {};
    }
    if (window_) munmap(window_, window_size());
    window_ = next_ = end_ = nullptr;
    if (!file_) return false;
    // MADV_POPULATE_WRITE, which older headers lack. Kernels before 5.14 refuse it, at no harm.
    constexpr int populate_write = 23;
    madvise(window, size, populate_write);  // one call in place of a fault for each page
    window_offset_ = offset;
    window_ = static_cast<char*>(window);
    next_ = window_ + used;
    end_ = window_ + size;
    return true;
}

}  // namespace tern::tool
