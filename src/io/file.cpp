#include "io/file.hpp"

#include <fcntl.h>

#include "base/breach.hpp"
#include "coll/call.hpp"
#include "coll/collective.hpp"
#include "comm/agreement.hpp"
#include "comm/recovery/record.hpp"
#include "launch/job.hpp"

namespace tern {
namespace {

void check_mode(const File& file) {
    if (file.has(FileMode::read_only) + file.has(FileMode::write_only) + file.has(FileMode::read_write) != 1) {
        fail(ErrorClass::amode, "amode must have exactly one of MPI_MODE_RDONLY, MPI_MODE_WRONLY and MPI_MODE_RDWR");
    }
    if (file.has(FileMode::read_only) && (file.has(FileMode::create) || file.has(FileMode::exclusive))) {
        fail(ErrorClass::amode, "MPI_MODE_RDONLY does not go with MPI_MODE_CREATE or MPI_MODE_EXCL");
    }
    if (file.has(FileMode::read_write) && file.has(FileMode::sequential)) {
        fail(ErrorClass::amode, "MPI_MODE_RDWR does not go with MPI_MODE_SEQUENTIAL");
    }
}

void check_random_access(const File& file) {
    if (!file.has(FileMode::sequential)) return;
    tolerate_breach(ErrorClass::unsupported_operation,
                    "\"{}\" was opened with MPI_MODE_SEQUENTIAL, which rules out this call", file.name);
}

// Members of several jobs do not know each other's machines, and those of this job must do for them.
int machines_of(const coll::Geometry& geometry) {
    if (geometry.shares_memory()) return 1;
    return (geometry.placement() ? *geometry.placement() : launch::job().placement).machine_count();
}

}  // namespace

void File::wait_for_accesses() const {
    independent_turns_.wait_for_all();
    collective_turns_.wait_for_all();
}

// Each process does the work, and then all know whether it failed anywhere.
template <class Work>
void File::collectively(Work work) {
    wait_for_accesses();
    Outcome outcome;
    outcome.attempt(work);
    outcome.share(*this).run();
}

template <class Work>
void File::at_first_rank(Work work) {
    collectively([&] {
        if (rank() == 0) work();
    });
}

// Also a barrier.
void File::require_same(Count value, const char* what) {
    wait_for_accesses();
    Outcome outcome;
    outcome.share(*this, value).run();
    if (outcome.lowest != outcome.highest) fail(ErrorClass::not_same, "{} differs between the processes", what);
}

File::File(ContextId id, Group& group, std::string_view file_name, FileMode mode)
    : Registered(id, group),
      mode_(mode),
      system_(file_name),
      view_(make<View>(0, tern::predefined(Predefined::byte), tern::predefined(Predefined::byte),
                       Representation::find("native"))) {
    name = file_name;
    inherit_error_handler(default_error_target());
}

ErrorTarget& File::default_error_target() {
    static ErrorTarget& target = *[] {
        auto* made = new ErrorTarget;
        made->retain();
        made->set_error_handler(tern::predefined(PredefinedHandler::errors_return), ObjectKind::file);
        return made;
    }();
    return target;
}

// Until the file is open, a revocation of the communicator reaches it: some processes may never get its id.
Ref<File> File::open(Communicator& comm, std::string_view name, FileMode mode, const Info* info) {
    Ref<File> file = make<File>(agree_on_id(comm.as_intra()), comm.group(), name, mode);
    file->hints_.processes = file->size();
    file->hints_.machines = machines_of(coll::ContextState::of(*file).geometry);
    file->hints_.update(info);
    file->memory_kinds_.update(info);
    file->serve(comm);
    try {
        file->require_same(static_cast<Count>(mode), "amode");
        check_mode(*file);
        file->open_everywhere();
        file->counters_.emplace(comm);
        file->at_first_rank([&] { file->counters_->start(file->pointer_); });
        if (file->is_revoked()) file->require_intact();
    } catch (const Error&) {
        if (file->is_revoked()) recovery::Record::of(*file).revoke();  // for those that have succeeded
        if (file->counters_) file->counters_->abandon();
        throw;
    }
    file->leave_parent();
    return file;
}

// The first process goes ahead, so that only one creates the file.
void File::open_everywhere() {
    const auto open_with = [this](int creation) {
        if (has(FileMode::delete_on_close)) system_.pin_path();
        const int access = has(FileMode::read_only) ? O_RDONLY : has(FileMode::write_only) ? O_WRONLY : O_RDWR;
        const bool undisturbed = has(FileMode::unique_open) && (size() == 1 || has(FileMode::read_only));
        system_.open(access | creation, hints_.permissions, undisturbed ? Sharing::none : Sharing::possible,
                     hints_.wished_striping);
        if (has(FileMode::append)) pointer_ = system_.size();
    };
    const int creation = !has(FileMode::create) ? 0 : has(FileMode::exclusive) ? O_CREAT | O_EXCL : O_CREAT;
    if (creation != 0) at_first_rank([&] { open_with(creation); });
    collectively([&] {
        if (creation == 0 || rank() != 0) open_with(0);
        if (rank() == 0) hints_.striping = system_.striping();
    });
    coll::bcast(bytes_of(hints_.striping), 0, *this).run();
}

// After an error other than a death the handle remains, and another call frees it.
void File::close() {
    if (!counters_) return;
    wait_for_accesses();
    try {
        std::exchange(counters_, std::nullopt)->free();
        collectively([this] { system_.close(); });
        if (has(FileMode::delete_on_close)) at_first_rank([this] { remove_if_there(); });
    } catch (const Error& error) {
        if (is_failure(error.error_class())) close_alone();
        throw;
    }
}

void File::close_alone() {
    system_.close();
    int first_survivor = 0;
    while (has_failed(group()[first_survivor])) ++first_survivor;
    if (has(FileMode::delete_on_close) && rank() == first_survivor) remove_if_there();
}

// The program, or the closing of another handle, may have deleted it.
void File::remove_if_there() const try { system_.remove(); } catch (const Error& error) {
    if (error.error_class() != ErrorClass::no_such_file) throw;
}

void File::require_intact() const {
    if (is_troubled()) throw Error(*obstacle_to(*this, Channel::collective, proc_null));
}

void File::check_access(Direction direction, Positioning positioning) const {
    if (direction == Direction::write && has(FileMode::read_only)) {
        fail(ErrorClass::read_only, "\"{}\" was opened with MPI_MODE_RDONLY, so it cannot be changed", name);
    }
    if (direction == Direction::read && has(FileMode::write_only)) {
        fail(ErrorClass::access, "\"{}\" was opened with MPI_MODE_WRONLY, so it cannot be read", name);
    }
    if (positioning < Positioning::shared_pointer) check_random_access(*this);
}

void File::change_size(Offset size, void (SystemFile::*change)(Offset)) {
    check_access(Direction::write, Positioning::explicit_offset);
    require_same(size, "the size");
    if (size < 0) fail(ErrorClass::arg, "the size {} is negative", size);
    at_first_rank([&] { (system_.*change)(size); });
}

void File::resize(Offset size) { change_size(size, &SystemFile::resize); }

void File::preallocate(Offset size) { change_size(size, &SystemFile::preallocate); }

void File::sync() {
    collectively([this] { system_.sync(); });
}

void File::set_atomic(bool atomic) {
    require_same(atomic, "the flag");
    if (atomic && !exclusion_) exclusion_ = choose_exclusion();
    atomic_ = atomic;
}

// Mount options can refuse locks, or in silence confine them to one machine: Lustre's noflock and localflock, NFS's
// nolock and local_lock. So the first process takes a lock, and all others must find it. NFS clients have been seen to
// overwrite each other even so, and there the locks serve only against other openings of the file.
File::Exclusion File::choose_exclusion() {
    std::optional<SystemFile::RangeLock> lock;
    Outcome ignored, trust;
    const Direction direction = has(FileMode::read_only) ? Direction::read : Direction::write;
    at_first_rank([&] { ignored.attempt([&] { lock.emplace(system_, direction, 0, 1); }); });
    const bool found = rank() == 0 ? lock.has_value() : system_.finds_locked(0);
    const Exclusion own = !found ? Exclusion::tickets : system_.uncached() ? Exclusion::both : Exclusion::range_locks;
    trust.share(*this, static_cast<Count>(own)).run();
    return static_cast<Exclusion>(trust.lowest);
}

Ref<Info> File::info() const {
    Ref<Info> info = make<Info>();
    info->set("filename", name);
    hints_.report(*info);
    memory_kinds_.report(*info, group());
    return info;
}

void File::set_view(Offset displacement, Datatype& etype, Datatype& filetype, std::string_view representation,
                    const Info* info) {
    if (displacement == displacement_current) {
        if (!has(FileMode::sequential)) fail(ErrorClass::arg, "MPI_DISPLACEMENT_CURRENT needs MPI_MODE_SEQUENTIAL");
        collectively([] {});  // others may still be moving the pointer
    }
    Ref<View> view;
    collectively([&] {
        if (displacement == displacement_current) displacement = byte_offset(shared_position());
        view = make<View>(displacement, etype, filetype, Representation::find(representation));
        if (!has(FileMode::read_only) && view->layout().typemap().progression != Progression::ascending) {
            fail(ErrorClass::io, "\"{}\" is open for writing, so the filetype may not overlap itself", name);
        }
    });
    at_first_rank([this] { counters().set_pointer(0); });
    view_ = view;
    pointer_ = 0;
    hints_.update(info);
    memory_kinds_.update(info);
}

Count File::position() const {
    check_random_access(*this);
    return pointer_;
}

Count File::shared_position() { return counters().advance_pointer(0); }

Count File::seek_target(Count current, Count offset, Whence whence) const {
    const Count from = whence == Whence::start ? 0 : whence == Whence::end ? view_->etypes_below(file_size()) : current;
    Count target;
    if (__builtin_add_overflow(from, offset, &target) || target < 0) {
        fail(ErrorClass::arg, "the offset {} from position {} leads outside the file", offset, from);
    }
    return target;
}

void File::seek(Count offset, Whence whence) { pointer_ = seek_target(position(), offset, whence); }

void File::seek_shared(Count offset, Whence whence) {
    check_random_access(*this);
    require_same(offset, "the offset");
    at_first_rank([&] { counters().set_pointer(seek_target(shared_position(), offset, whence)); });
}

Count File::advance_in_rank_order(Count etypes) {
    wait_for_accesses();
    Count end = etypes;
    const Buffer sum = Buffer::of(&end, 1, tern::predefined(Predefined::count));
    coll::scan(std::nullopt, sum, tern::predefined(PredefinedOp::sum), *this).run();
    Count start = rank() == size() - 1 ? counters().advance_pointer(end) : 0;
    coll::bcast(bytes_of(start), size() - 1, *this).run();
    return start + end - etypes;
}

SharedCounters& File::counters() {
    if (!counters_) fail(ErrorClass::file, "\"{}\" has been closed", name);
    return *counters_;
}

void delete_file(std::string_view name) { SystemFile(name).remove(); }

}  // namespace tern
