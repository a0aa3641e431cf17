// The collective calls of one process on one context: how they are numbered, and what the last few were.
//
// Each kind in each form is a series of its own, as far as MPICH and Open MPI let programs count on that:
//
//   - A call in which no rank has data is not counted, so any rank may leave it out.
//   - Where one rank can have nothing to exchange while others do, blocking calls all bear the number zero. Their
//     messages match in the order of each pair of ranks, so that rank may leave out the call and join the next.
//
// A history outlives its context for a while, since the messages that reveal a mismatch may come late.
#pragma once

#include <optional>

#include "base/list.hpp"
#include "base/lock.hpp"
#include "coll/signature.hpp"
#include "p2p/context.hpp"

namespace tern::coll {

// For --check: all calls count, and form one series, so that any breach of their order is a mismatch.
constinit inline bool strict_order = false;

inline bool is_numbered(const Signature& signature, const Context& context) {
    if (signature.form != Form::blocking) return true;
    switch (signature.kind) {
        case Kind::barrier:
        case Kind::allreduce:
        case Kind::reduce_scatter_block:
        case Kind::reduce_scatter: return true;
        case Kind::allgatherv: return !context.is_inter() || strict_order;
        default: return (has_uniform_counts(signature.kind) && !context.is_inter()) || strict_order;
    }
}

struct Record {
    int tag = -1;
    Signature signature{};
};

struct LastingRecord : Link<>, Record {};

class History {
public:
    explicit History(const Context& context);

    // Null if the context has seen no collective here, or ended long ago.
    static History* find(ContextId id);
    static History& open(const Context& context);
    void close();

    // Returns the call's tag.
    [[gnu::always_inline]] int begin(const Signature& signature, bool numbered) {
        const unsigned series =
            (static_cast<unsigned>(signature.kind) * form_count + static_cast<unsigned>(signature.form)) & series_mask_;
        const auto tag = static_cast<int>(next_tags_[series]);
        if (numbered) next_tags_[series] += CollectiveTag::step;
        const std::size_t place = calls_++ % std::size(recent_);
        recent_[place] = {tag, signature};
        if (signature.form == Form::internal) procedures_[place] = core_lock.holder();
        return tag;
    }

    // Never true of a call without a number.
    bool has_begun(int tag) const;
    // The last call with this tag, if it is among the last few of all.
    std::optional<Signature> recent(int tag) const;
    // Slow. Empty for a call that has begun only if it has also ended.
    std::optional<Signature> recall(int tag) const;
    // The program's call that a recent internal one was a step of, or nothing.
    std::string_view procedure_of(int tag) const;

    ContextId id() const { return id_; }
    const Context* context() const { return context_; }  // null once it has ended
    // Then its members may have stopped at different calls, which is no mismatch.
    bool is_troubled() const { return context_ ? context_->is_troubled() : was_troubled_; }
    Shard& shard() const { return shard_; }
    int rank() const { return rank_; }

    List<LastingRecord> lasting;  // nonblocking and persistent calls, which may outlast the recent ones

private:
    static_assert(kind_count * form_count <= CollectiveTag::duplicates);

    ContextId id_;
    const Context* context_;
    Shard& shard_;
    int rank_;
    bool was_troubled_ = false;
    unsigned series_mask_ = strict_order ? 0 : ~0U;
    std::size_t calls_ = 0;
    std::uint32_t next_tags_[kind_count * form_count];
    Record recent_[8];
    const char* procedures_[std::extent_v<decltype(recent_)>]{};
};

}  // namespace tern::coll
