// Checks the buffers of reads and writes, and their type signatures against the view's etype.
#include "io/inspector.hpp"
#include "tool/check/inspections.hpp"
#include "tool/check/request_guards.hpp"
#include "tool/check/sanitizer.hpp"
#include "tool/check/signatures.hpp"

namespace tern::tool {
namespace {

Use use_for(Direction direction) { return direction == Direction::write ? Use::read : Use::write; }

// An etype of bytes suits any data.
void compare_with_etype(const Buffer& buffer, Datatype& etype) {
    if (etype.element() == Predefined::byte || etype.size() == 0) return;
    const Count bytes = buffer.bytes();
    const auto mismatch =
        compare_signatures(signature_digest(buffer, bytes), bytes, Buffer::of(nullptr, bytes / etype.size(), etype));
    if (!mismatch) return;
    report_fault(Fault::signature, mismatch->severity, CallSite::current(), [&] {
        return fmt::format("the type signatures differ: the buffer holds {}, but the view's etype is {}",
                           mismatch->sent, mismatch->received);
    });
}

class FileCheck final : public FileInspector {
public:
    explicit FileCheck(Depth depth) : depth_(depth) {}

private:
    void accessing(const View& view, Direction direction, const Buffer& buffer) override {
        const UsedBuffer used{buffer, use_for(direction)};
        show_to_sanitizer(buffer, used.use);
        if (depth_ != Depth::full) return;
        compare_with_etype(buffer, view.etype());
        check_overlaps({&used, 1});
    }

    void requested(Request& request, Direction direction, const Buffer& buffer) override {
        if (depth_ == Depth::full) guard_buffers(request, {{buffer, use_for(direction)}});
    }

    void split_begun(const File& file, Direction direction, const Buffer& buffer) override {
        if (depth_ != Depth::full) return;
        BufferGuard& guard = splits_[file.id()];
        guard.claim(buffer, use_for(direction));
        guard.freeze(buffer);
    }

    void split_ending(const File& file) override {
        if (auto split = splits_.extract(file.id())) split.mapped().release();
    }

    Depth depth_;
    std::map<ContextId, BufferGuard> splits_;
};

}  // namespace

void inspect_files(Depth depth) { file_inspector = new FileCheck(depth); }

}  // namespace tern::tool
