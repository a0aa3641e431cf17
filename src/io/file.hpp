// An open file. It is a context of its own, so its traffic never meets the program's.
// A collective call succeeds or fails for all processes alike, once each has accepted its own arguments.
// But after a death it fails wherever that is known, and only access that needs no other process goes on.
#pragma once

#include "comm/communicator.hpp"
#include "io/consensus.hpp"
#include "io/file_hints.hpp"
#include "io/shared_counters.hpp"
#include "io/turns.hpp"
#include "io/view.hpp"

namespace tern {

enum class FileMode {
    // clang-format off
    read_only = 1, write_only = 2, read_write = 4, create = 8, exclusive = 16, delete_on_close = 32, unique_open = 64,
    sequential = 128, append = 256
    // clang-format on
};

enum class Whence { start, current, end };
enum class Positioning { explicit_offset, individual_pointer, shared_pointer, rank_order };

inline constexpr Offset displacement_current = undefined;

class File final : public Registered<File, Context> {
public:
    static constexpr Slot predefined_slots = 1;

    // For open().
    File(ContextId id, Group& group, std::string_view name, FileMode mode);

    // An info may be null, here and below.
    static Ref<File> open(Communicator& comm, std::string_view name, FileMode mode, const Info* info);
    void close();

    // Stands for MPI_FILE_NULL: it takes the errors that have no file, and new files inherit its handler.
    static ErrorTarget& default_error_target();

    FileMode mode() const { return mode_; }
    bool has(FileMode flag) const { return (static_cast<int>(mode_) & static_cast<int>(flag)) != 0; }
    // Throws unless the mode allows such an access.
    void check_access(Direction direction, Positioning positioning) const;

    Offset file_size() const { return independent_turns_.wait_for_all(), system_.size(); }
    void resize(Offset size);
    void preallocate(Offset size);
    void sync();

    bool atomic() const { return atomic_; }
    void set_atomic(bool atomic);

    const FileHints& hints() const { return hints_; }
    void set_info(const Info* info) { hints_.update(info); }
    Ref<Info> info() const;

    View& view() const { return *view_; }
    void set_view(Offset displacement, Datatype& etype, Datatype& filetype, std::string_view representation,
                  const Info* info);
    Offset byte_offset(Count etypes) const { return view_->offset_at(view_->position_of(etypes, 0)); }

    // The pointers count etypes.
    Count position() const;
    void seek(Count offset, Whence whence);
    Count shared_position();
    void seek_shared(Count offset, Whence whence);

private:
    friend class Access;

    // How atomic mode keeps accesses apart, by rising trust in the file system's locks.
    enum class Exclusion { tickets, both, range_locks };

    // The access that was begun and has not been ended. Its work is already done.
    struct Split {
        Direction direction;
        Positioning positioning;
        Status status;
    };

    template <class Work>
    void collectively(Work work);
    template <class Work>
    void at_first_rank(Work work);
    void require_same(Count value, const char* what);
    void require_intact() const;
    void open_everywhere();
    void close_alone();
    void remove_if_there() const;
    Exclusion choose_exclusion();
    SharedCounters& counters();
    // Collective. Returns where this process's etypes go, if all follow each other from the shared pointer on.
    Count advance_in_rank_order(Count etypes);
    void wait_for_accesses() const;
    void change_size(Offset size, void (SystemFile::*change)(Offset));
    Count seek_target(Count current, Count offset, Whence whence) const;

    FileMode mode_;
    SystemFile system_;
    FileHints hints_;
    MemoryKinds memory_kinds_;
    Ref<View> view_;
    bool atomic_ = false;
    std::optional<Exclusion> exclusion_;  // from the first time in atomic mode on
    Count pointer_ = 0;
    std::optional<SharedCounters> counters_;  // while the file is open
    std::optional<Split> split_;
    // Nonblocking accesses run one at a time, in the order of their start, and all else waits for them.
    Turns independent_turns_;
    Turns collective_turns_;  // collective accesses run one at a time, which keeps their messages in order
};

void delete_file(std::string_view name);

}  // namespace tern
