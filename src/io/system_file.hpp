// A file as the operating system has it. Each call lets go of the core's lock while it waits, leaves errno alone, and
// throws the standard's error class with the file's name and the system's reason.
//
// Whatever one process has written, sized, made or deleted, the next call of any other finds. Local file systems,
// Lustre and GPFS see to that. An NFS client does not, so its caches of data, sizes and names are passed by.
#pragma once

#include <sys/stat.h>

#include <mutex>
#include <span>
#include <string>

#include "base/descriptor.hpp"
#include "base/types.hpp"
#include "io/lustre.hpp"

namespace tern {

using Offset = std::int64_t;  // in a file

enum class Direction { read, write };
enum class Sharing { none, possible };

class SystemFile {
public:
    // The name may have a prefix such as "ufs:".
    explicit SystemFile(std::string_view name);

    // With Sharing::none, no other process writes while this one has the file open, nor reads what this one writes.
    // A file that this creates gets the wished striping, as far as the file system grants it.
    void open(int flags, unsigned permissions, Sharing sharing, Striping wish = {});
    Striping striping() const;
    // Whether each read and write is a round trip to a server.
    bool uncached() const { return uncached_; }
    // Makes the path absolute, so that remove() finds the file after the program has changed directory.
    void pin_path();
    // Does nothing if the file is not open.
    void close();
    void remove() const;

    // Returns fewer bytes than asked only at the end of the file.
    Count read(Offset offset, std::span<std::byte> to) const;
    void write(Offset offset, std::span<const std::byte> from);

    Offset size() const;
    void resize(Offset size);
    void preallocate(Offset size);
    void sync();

    // Whether this process finds that another holds a RangeLock on a byte. False if the file system has no locks.
    bool finds_locked(Offset offset) const;

    // Keeps conflicting accesses of other processes and threads out of a range, for a scope.
    class RangeLock {
    public:
        // A size of zero reaches to the end of any file.
        RangeLock(SystemFile& file, Direction direction, Offset offset, Count size);
        ~RangeLock();
        RangeLock(const RangeLock&) = delete;
        RangeLock& operator=(const RangeLock&) = delete;

    private:
        const SystemFile& file_;
        std::unique_lock<std::mutex> among_threads_;
    };

private:
    template <class Call>
    auto attempt(const char* action, Call call) const;
    long file_system_type() const;
    struct statx current_facts() const;
    void refresh_directory() const;
    void preallocate_by_writing(Offset size);

    std::string path_;
    Descriptor descriptor_;
    bool uncached_ = false;
    bool unsynced_ = false;
    std::mutex range_holder_;  // the kernel's locks belong to the descriptor, which all threads share
};

}  // namespace tern
