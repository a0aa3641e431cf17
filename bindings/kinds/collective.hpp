// The roots and buffers of collectives, and the three ways to run one.
#pragma once

#include "base/breach.hpp"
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

// Open MPI does not check the type on the root's side of a gather or a scatter.
[[gnu::cold, gnu::noinline]] inline void commit_late(Datatype& type, const char* name) {
    const Relocked all;
    tolerate_breach(ErrorClass::type, "{}: {} is not committed; call MPI_Type_commit", name, type.description());
    type.commit();
}

inline Datatype& type_of_blocks(MPI_Datatype handle, const char* name) {
    Datatype& type = object<Datatype>(handle, name);
    if (!type.committed()) [[unlikely]]
        commit_late(type, name);
    return type;
}

// One for each of the plain, `v` and `w` forms.
inline coll::Blocks checked_blocks(const void* address, BufferNames names, Count count, MPI_Datatype type,
                                   Count peers) {
    if (type == MPI_DATATYPE_NULL) type = in_place_of_null_type(count);
    Datatype& datatype = type_of_blocks(type, names.type);
    const std::byte* first = plain_address(address, names.address);
    return checked_by_name(names, [&] { return coll::Blocks::checked(first, count, datatype, peers); });
}

inline coll::Blocks checked_blocks(const void* address, BufferNames names, std::span<const Count> counts,
                                   std::span<const Aint> displacements, MPI_Datatype type) {
    Datatype& datatype = type_of_blocks(type, names.type);
    const std::byte* first = plain_address(address, names.address);
    return checked_by_name(names, [&] { return coll::Blocks::checked(first, counts, displacements, datatype); });
}

inline coll::Blocks checked_blocks(const void* address, BufferNames names, std::span<const Count> counts,
                                   std::span<const Aint> displacements, std::span<const Ref<Datatype>> types) {
    const std::byte* first = plain_address(address, names.address);
    return checked_by_name(names, [&] { return coll::Blocks::checked(first, counts, displacements, types); });
}

// What a rank sends to each of its neighbours. One that has none may give a null buffer, whatever the count.
inline Buffer buffer_for_neighbours(const void* address, Count count, MPI_Datatype type, const Communicator& comm) {
    return checked_buffer(address, !address && count > 0 && outdegree(comm) == 0 ? 0 : count, type,
                          {"sendbuf", "sendcount", "sendtype"});
}

inline std::optional<coll::Blocks> unless_in_place(const void* address, const coll::Blocks& blocks) {
    if (address == MPI_IN_PLACE) return {};
    return blocks;
}

// Programs built for Open MPI may rely on what it lets pass: aliased buffers, and a broadcast that is too short.
inline constexpr bool lenient = this_abi == Abi::openmpi;

inline const coll::Collective& as_in_this_abi(coll::Collective&& collective) {
    collective.accepts_shorter = lenient && collective.kind == coll::Kind::bcast;
    if (!lenient) collective.reject_aliasing();
    return collective;
}

[[gnu::noinline]] inline void check_allreduce(bool in_place, Buffer in, Buffer out, Op& op, Context& context) {
    static_cast<void>(as_in_this_abi(coll::allreduce(in_place ? std::nullopt : std::optional(in), out, op, context)));
}

// The usual call needs none of the checks that coll::allreduce() and as_in_this_abi() would make.
inline void blocking_allreduce(const std::optional<Buffer>& send, const Buffer& receive, Op& op, Context& context) {
    const std::byte* in = send ? send->address : receive.address;
    if (!op.kernel(*receive.type) || context.is_inter() || (send && in == receive.address)) [[unlikely]]
        check_allreduce(!send, Buffer::of(in, receive.count, *receive.type), receive, op, context);
    coll::run_allreduce(in, receive, op, context, coll::Form::blocking);
}

}  // namespace tern::binding
