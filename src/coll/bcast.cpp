// MPI_Bcast. A first wave goes down a wide tree, whatever the size. It carries short data itself; for long data it
// carries the size, and segments follow down a narrow tree. So ranks that disagree about the size find out at once.
#include "coll/algorithms.hpp"
#include "coll/columns.hpp"
#include "coll/direct.hpp"
#include "coll/inspector.hpp"
#include "coll/patterns.hpp"
#include "coll/scratch.hpp"
#include "coll/shared_segments.hpp"

namespace tern::coll {

// A second wave saves the copies within big machines, but has to cross the network again.
static Count longest_first_wave(const Geometry& geometry) {
    if (!geometry.has_big_machines()) return longest_piece;
    return geometry.placement() ? 2_KiB + 512 * machine_tree_depth(geometry) : 2 * shortest_shared_broadcast;
}

class FirstWave {
public:
    FirstWave(Call& call, const Buffer& buffer, int root)
        : call_(call),
          tree_(call.geometry().levels(Scope::group, Order::any, true), root, short_fanouts(call.geometry())),
          parent_(tree_.parent()),
          buffer_(buffer),
          bytes_(buffer.bytes()),
          transfers(call) {}

    void receive() {
        if (parent_ != proc_null) transfers.receive_of_any_length(buffer_, parent_);
    }

    void forward() {
        if (parent_ != proc_null) learn_size();
        if (!tree_.has_children()) return;
        if (goes_on()) {
            tree_.for_each_child([&](int child) { transfers.announce(bytes_, child); });
            return;
        }
        Buffer data = buffer_;
        if (bytes_ != buffer_.bytes()) [[unlikely]] {
            data = shortened_.emplace(bytes_)[0];
            gpu::copy_anywhere(buffer_, data);
        }
        tree_.for_each_child([&](int child) { transfers.send(data, child); });
    }

    bool goes_on() const { return bytes_ > longest_first_wave(call_.geometry()) && call_.size() > 2; }
    Count bytes() const { return bytes_; }

private:
    void learn_size() {
        bytes_ = transfers.last_status.bytes;
        if (transfers.was_announcement()) gpu::pack_anywhere(buffer_, 0, std::as_writable_bytes(std::span(&bytes_, 1)));
        if (bytes_ != buffer_.bytes()) [[unlikely]]
            call_.meet_other_size(call_.signature().root, bytes_);
    }

    Call& call_;
    Tree tree_;
    int parent_;
    Buffer buffer_;
    Count bytes_;  // the root's
    std::optional<Scratch> shortened_;

public:
    Transfers transfers;  // last, so that it lets go of the other members first
};

namespace {

// Sends the first `bytes` of the buffer. Segments are cut by byte, since the ranks' types may differ.
Task spread_along_tree(Call& call, Buffer buffer, Count bytes, int root, Scope scope) {
    const Pipeline pipeline(call.geometry(), scope, bytes);
    const Tree tree = pipeline.tree(call.geometry(), scope, root);
    const Buffer as_bytes = Buffer::of_bytes(buffer.data(), bytes);
    const Segments segments(bytes, *as_bytes.type, pipeline.segment_bytes);
    const bool staged = !buffer.contiguous(), is_root = tree.parent() == proc_null;
    const Scratch stages(staged ? segments.items_each() : 0, 2);
    const auto place_of = [&](Count segment) {
        return staged ? stages[segment % 2].items(0, segments.items(segment)) : segments.of(as_bytes, segment);
    };

    // Each step takes in one segment and passes on the one before.
    Transfers transfers(call);
    for (Count segment = 0; segment <= segments.count(); ++segment) {
        const bool more = segment < segments.count();
        if (more) transfers.receive(place_of(segment), tree.parent());
        if (segment > 0) {
            const Buffer previous = place_of(segment - 1);
            tree.for_each_child([&](int child) { transfers.send(previous, child); });
            if (staged && !is_root)
                gpu::copy_anywhere(previous, 0, buffer, segments.start(segment - 1), previous.count);
        }
        if (more && staged && is_root)
            gpu::copy_anywhere(buffer, segments.start(segment), place_of(segment), 0, segments.items(segment));
        co_await transfers;
    }
}

Task spread_in_shared_segments(Call& call, Buffer buffer, Count bytes, int root) {
    const std::array source{Portion{root, {0, bytes}}};
    const Bundle whole(buffer);
    Sharing sharing(call, root);
    co_await sharing.share(source, {whole, 0}, {0, bytes}, whole);
    co_await sharing.finish();
}

// Few ranks on a machine copy little. Measured on two hosts of 3: columns take twice as long for 128 KiB.
Count longest_tree_across(const Geometry& geometry) {
    return geometry.has_big_machines() ? longest_first_wave(geometry) : 1_MiB;
}

Task spread_bytes(Call& call, Buffer buffer, Count bytes, int root, Scope scope) {
    if (suits_shared_segments(call.geometry(), scope, bytes, shortest_shared_broadcast))
        return spread_in_shared_segments(call, buffer, bytes, root);
    if (scope == Scope::group && call.geometry().placement() && bytes > longest_tree_across(call.geometry()))
        return bcast_in_columns(call, buffer, bytes, root);
    return spread_along_tree(call, buffer, bytes, root, scope);
}

[[gnu::noinline]] void run_bcast_between(const Buffer& buffer, int root, Context& context, Form form) {
    const Count bytes = root == proc_null ? Signature::unspecified : buffer.bytes();
    const Signature signature{.kind = Kind::bcast, .form = form, .bytes = bytes};
    if (bytes == 0 && !is_numbered(signature, context)) return;
    Call call(context, signature);
    if (root == proc_null) return;
    const Ref<Datatype> type(buffer.type);  // another thread may free the handle meanwhile
    bcast_between(call, buffer, root).run();
}

}  // namespace

Task spread(Call& call, Buffer buffer, int root, Scope scope) {
    return spread_bytes(call, buffer, buffer.bytes(), root, scope);
}

Task bcast_within(Call& call, Buffer buffer, int root) {
    FirstWave wave(call, buffer, root);
    wave.receive();
    co_await wave.transfers;
    wave.forward();
    co_await wave.transfers;
    if (wave.goes_on()) co_await spread_bytes(call, buffer, wave.bytes(), root, Scope::group);
}

void run_bcast(const Buffer& buffer, int root, Context& context, Form form, bool accepts_shorter) {
    if (is_inspected(form)) inspect_bcast(buffer, root, context);
    if (context.is_inter()) [[unlikely]]
        return run_bcast_between(buffer, root, context, form);
    const Count bytes = buffer.bytes();
    if (bytes == 0 && !strict_order) [[unlikely]]
        return;
    Call call(context,
              {.kind = Kind::bcast, .form = form, .accepts_shorter = accepts_shorter, .root = root, .bytes = bytes});
    const Ref<Datatype> type(buffer.type);  // another thread may free the handle meanwhile
    FirstWave wave(call, buffer, root);
    wave.receive();
    wave.transfers.wait();
    wave.forward();
    wave.transfers.wait();
    if (wave.goes_on()) spread_bytes(call, buffer, wave.bytes(), root, Scope::group).run();
}

}  // namespace tern::coll
