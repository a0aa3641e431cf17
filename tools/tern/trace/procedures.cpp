#include "tern/trace/procedures.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <map>

namespace tern::command {
namespace {

std::optional<OTF2_CollectiveOp> standard_collective(const std::string& name) {
    static const std::map<std::string_view, OTF2_CollectiveOp> operations{
        {"barrier", OTF2_COLLECTIVE_OP_BARRIER},
        {"bcast", OTF2_COLLECTIVE_OP_BCAST},
        {"gather", OTF2_COLLECTIVE_OP_GATHER},
        {"gatherv", OTF2_COLLECTIVE_OP_GATHERV},
        {"scatter", OTF2_COLLECTIVE_OP_SCATTER},
        {"scatterv", OTF2_COLLECTIVE_OP_SCATTERV},
        {"allgather", OTF2_COLLECTIVE_OP_ALLGATHER},
        {"allgatherv", OTF2_COLLECTIVE_OP_ALLGATHERV},
        {"alltoall", OTF2_COLLECTIVE_OP_ALLTOALL},
        {"alltoallv", OTF2_COLLECTIVE_OP_ALLTOALLV},
        {"alltoallw", OTF2_COLLECTIVE_OP_ALLTOALLW},
        {"allreduce", OTF2_COLLECTIVE_OP_ALLREDUCE},
        {"reduce", OTF2_COLLECTIVE_OP_REDUCE},
        {"reduce_scatter", OTF2_COLLECTIVE_OP_REDUCE_SCATTER},
        {"scan", OTF2_COLLECTIVE_OP_SCAN},
        {"exscan", OTF2_COLLECTIVE_OP_EXSCAN},
        {"reduce_scatter_block", OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK}};
    const auto found = operations.find(name);
    return found == operations.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

ProcedureKind ProcedureKind::of(std::string_view procedure) {
    std::string name(procedure.substr(procedure.find('_') + 1));
    if (name.ends_with("_c")) name.resize(name.size() - 2);
    for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    const auto is = [&](std::initializer_list<const char*> patterns) {
        return std::any_of(patterns.begin(), patterns.end(),
                           [&](const char* pattern) { return fnmatch(pattern, name.c_str(), 0) == 0; });
    };

    if (const auto collective = standard_collective(name)) return {collective};
    if (const auto collective = name.starts_with('i') ? standard_collective(name.substr(1)) : std::nullopt)
        return {.collective = collective, .is_nonblocking = true};
    if (is({"isend*", "i?send", "irecv", "imrecv", "start", "startall"}))
        return {.is_nonblocking = true, .is_buffered = name == "ibsend"};
    if (is({"comm_dup*", "comm_split*", "comm_create*", "comm_spawn*", "comm_accept", "comm_connect", "cart_create",
            "cart_sub", "*graph_create*", "intercomm_create", "win_create*", "file_open"}))
        return {OTF2_COLLECTIVE_OP_CREATE_HANDLE};
    if (is({"win_allocate*"})) return {OTF2_COLLECTIVE_OP_CREATE_HANDLE_AND_ALLOCATE};
    if (is({"comm_disconnect", "win_free", "file_close", "finalize"}))
        return {.collective = OTF2_COLLECTIVE_OP_DESTROY_HANDLE, .meets_last = name == "finalize"};
    // OTF2 has no operation for a collective call on a file.
    if (is({"win_fence", "file_[rw]*_all", "file_*_ordered", "file_sync", "file_set_size", "file_set_view"}))
        return {.collective = OTF2_COLLECTIVE_OP_BARRIER, .is_fence = name == "win_fence"};
    return {};
}

}  // namespace tern::command
