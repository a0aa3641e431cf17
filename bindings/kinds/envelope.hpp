// The ranks and tags of messages. The usual case costs one comparison.
#pragma once

#include "kinds/values.hpp"
#include "p2p/context.hpp"

namespace tern::binding {

[[noreturn, gnu::cold, gnu::noinline]] inline void reject_rank(int rank, const Context& context, const char* name) {
    fail(ErrorClass::rank, "{} is {}, but the {} has {} ranks", name, rank,
         context.is_inter() ? "remote group" : "communicator", context.remote_size());
}

inline int checked_destination(int rank, const Context& context, const char* name) {
    if (static_cast<unsigned>(rank) < static_cast<unsigned>(context.remote_size())) [[likely]]
        return rank;
    if (rank != MPI_PROC_NULL) reject_rank(rank, context, name);
    return proc_null;
}

inline int checked_source(int rank, const Context& context, const char* name) {
    return rank == MPI_ANY_SOURCE ? any_source : checked_destination(rank, context, name);
}

}  // namespace tern::binding
