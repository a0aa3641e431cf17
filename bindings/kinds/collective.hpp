// The roots and buffers of collectives, and the three ways to run one.
#pragma once

#include "coll/collective.hpp"
#include "comm/communicator.hpp"
#include "kinds/buffer.hpp"

namespace tern::binding {

inline int checked_root(int root, const Context& context) {
    if (static_cast<unsigned>(root) < static_cast<unsigned>(context.remote_size())) [[likely]]
        return root;
    if (context.is_inter() && root == MPI_ROOT) return intercomm_root;
    if (context.is_inter() && root == MPI_PROC_NULL) return proc_null;
    fail(ErrorClass::root, "root is {}, but the {} has {} ranks", root,
         context.is_inter() ? "remote group" : "communicator", context.remote_size());
}

inline bool is_root(int root, const Context& context) {
    return root == (context.is_inter() ? intercomm_root : context.rank());
}

// Whether this rank has a block to give to the root, or to take from it.
inline bool serves(int root) { return root >= 0; }

inline Count indegree(const Communicator& comm) { return std::ssize(comm.neighbours().sources); }
inline Count outdegree(const Communicator& comm) { return std::ssize(comm.neighbours().destinations); }

// One for each of the plain, `v` and `w` forms.
inline coll::Blocks checked_blocks(const void* address, const char* name, Count count, MPI_Datatype type, Count peers) {
    return coll::Blocks::checked(plain_address(address, name), count, object<Datatype>(type, "the datatype"), peers);
}

inline coll::Blocks checked_blocks(const void* address, const char* name, std::span<const Count> counts,
                                   std::span<const Aint> displacements, MPI_Datatype type) {
    return coll::Blocks::checked(plain_address(address, name), counts, displacements,
                                 object<Datatype>(type, "the datatype"));
}

inline coll::Blocks checked_blocks(const void* address, const char* name, std::span<const Count> counts,
                                   std::span<const Aint> displacements, std::span<const Ref<Datatype>> types) {
    return coll::Blocks::checked(plain_address(address, name), counts, displacements, types);
}

inline std::optional<coll::Blocks> unless_in_place(const void* address, const coll::Blocks& blocks) {
    if (address == MPI_IN_PLACE) return {};
    return blocks;
}

// Programs built for Open MPI may rely on what it lets pass: aliased buffers, and a broadcast that is too short.
inline coll::Collective as_in_this_abi(coll::Collective collective) {
    if constexpr (this_abi == Abi::openmpi)
        collective.accepts_shorter = collective.kind == coll::Kind::bcast;
    else
        collective.reject_aliasing();
    return collective;
}

}  // namespace tern::binding
