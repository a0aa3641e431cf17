#include "tool/trace/log_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <system_error>

#include "base/error.hpp"
#include "launch/client.hpp"
#include "launch/job.hpp"

namespace tern::tool {

LogFile::LogFile(std::string path)
    : path_(std::move(path)), file_(open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
    if (!file_) fail_with_errno(ErrorClass::io, "cannot create " + path_);
}

void LogFile::append_padded(std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
        std::array<std::byte, survey::event_log::unit> unit{};
        const std::size_t size = std::min(bytes.size(), unit.size());
        std::memcpy(unit.data(), bytes.data(), size);
        append(unit);
        bytes = bytes.subspan(size);
    }
}

bool LogFile::move_window() {
    if (!file_) return false;
    const ErrnoKeeper keeper;
    if (end_) munmap(end_ - window_size_, window_size_);
    next_ = end_ = nullptr;
    // A short trace takes little disk, and the largest window takes a fifth off the cost of a call.
    window_size_ = std::clamp(length_, 256_KiB, 2_MiB);
    // Taking the space now turns a full disk into an error here, and not a bus error at a later store.
    int error = posix_fallocate(file_.get(), length_, window_size_);
    void* window =
        error ? MAP_FAILED : mmap(nullptr, window_size_, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), length_);
    if (window == MAP_FAILED) {
        error = error ? error : errno;
        launch::print_message(
            fmt::format("tern: rank {}: the trace stops here, and the job goes on: cannot extend {}: {}",
                        launch::job().rank, path_, std::generic_category().message(error)));
        file_ = {};
        return false;
    }
    // MADV_POPULATE_WRITE, which older headers lack. Kernels before 5.14 refuse it, at no harm.
    constexpr int populate_write = 23;
    madvise(window, window_size_, populate_write);  // one call in place of a fault for each page
    length_ += window_size_;
    next_ = static_cast<std::byte*>(window);
    end_ = next_ + window_size_;
    return true;
}

}  // namespace tern::tool
