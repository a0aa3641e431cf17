// One read or write of a program's, in any of the standard's forms. File pointers move when the access starts, by as
// much as it asks for. A status counts the bytes of the program's buffer that were moved.
#pragma once

#include "io/file.hpp"

namespace tern {

class Access {
public:
    // The offset counts etypes, and matters only if it is explicit.
    Access(File& file, Direction direction, const Buffer& buffer, Positioning positioning, Count offset = 0);

    Status run_alone() &&;
    // A short or atomic access is done before this returns, and any other in the background.
    Request& start_alone() &&;

    Status run_together() &&;
    Request& start_together() &&;

    void begin_split() &&;
    static Status end_split(File& file, Direction direction, Positioning positioning);

private:
    void place();
    Request& create_request(Phase phase) const;
    Status work_alone() const;
    Status transfer_in_locked_range() const;
    Status transfer_alone() const;
    Permits permits() const;
    bool suits_background() const;
    static Task work_in_pieces(Access access, Status& status);
    Task begin_together(Status& status) &&;
    static Task share_outcome(Ref<File> file, Outcome outcome);
    static Task work_together(Access access, Status& status);

    Ref<File> file_;
    Ref<View> view_;
    Direction direction_;
    Positioning positioning_;
    Buffer buffer_;
    Ref<Datatype> type_;
    Count file_bytes_;  // in the file's representation
    Count etypes_;
    Count offset_;
    Count position_ = 0;
};

}  // namespace tern
