// What a process remembers of its collective calls on one context, so that it can explain a mismatch.
// A history outlives its context for a while, since the messages that reveal a mismatch may come late.
#pragma once

#include <optional>
#include <unordered_map>

#include "base/list.hpp"
#include "coll/signature.hpp"
#include "p2p/context.hpp"

namespace tern::coll {

struct Record : Link<> {
    int tag = -1;
    Signature signature{};
};

class History {
public:
    explicit History(const Context& context) : id_(context.id()), context_(&context), rank_(context.rank()) {}

    // Null if the context has seen no collective here, or ended long ago.
    static History* find(ContextId id);
    static History& open(const Context& context);
    void close();

    void remember(int tag, const Signature& signature) {
        Record& record = recent_[static_cast<unsigned>(tag) % std::size(recent_)];
        record.tag = tag;
        record.signature = signature;
    }

    bool has_begun(int tag) const;
    // Empty for a call that has begun only if it has also ended.
    std::optional<Signature> recall(int tag) const;

    ContextId id() const { return id_; }
    const Context* context() const { return context_; }  // null once it has ended
    int rank() const { return rank_; }

    List<Record> lasting;  // nonblocking and persistent calls, which may outlast the recent ones

private:
    ContextId id_;
    const Context* context_;
    int rank_;
    Record recent_[8];
};

std::unordered_map<ContextId, History>& histories();

}  // namespace tern::coll
