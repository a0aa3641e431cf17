// Where the layer of tools looks at the arguments of the program's collective calls, under all shards.
#pragma once

#include "coll/collective.hpp"

namespace tern::coll {

class Inspector {
public:
    // No data has moved yet. The request is null for a blocking call.
    virtual void inspect(const Collective& collective, Request* request) = 0;

protected:
    ~Inspector() = default;
};

constinit inline Inspector* inspector = nullptr;

inline bool is_inspected(Form form) { return unlikely(inspector != nullptr) && form != Form::internal; }

// For the calls of direct.hpp.
[[gnu::cold, gnu::noinline]] inline void inspect_bcast(Buffer buffer, int root, Context& context) {
    inspector->inspect(bcast(buffer, root, context), nullptr);
}
[[gnu::cold, gnu::noinline]] inline void inspect_allreduce(const void* in, Buffer out, Op& op, Context& context) {
    inspector->inspect({Kind::allreduce, &context, Buffer::of(in, out.count, *out.type), out, in == out.address, false,
                        Signature::unspecified, &op},
                       nullptr);
}

}  // namespace tern::coll
