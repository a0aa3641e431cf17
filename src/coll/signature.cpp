#include "coll/signature.hpp"

#include "base/error.hpp"

namespace tern::coll {
namespace {

std::string procedure_name(Kind kind, Form form) {
    // clang-format off
    static constexpr char names[][24] = {
        "barrier", "bcast", "gather", "scatter", "allgather", "alltoall", "reduce", "allreduce", "reduce_scatter_block",
        "scan", "exscan", "gatherv", "scatterv", "allgatherv", "alltoallv", "alltoallw", "reduce_scatter",
        "neighbor_allgather", "neighbor_allgatherv", "neighbor_alltoall", "neighbor_alltoallv", "neighbor_alltoallw"};
    // clang-format on
    std::string name = names[static_cast<std::size_t>(kind) % std::size(names)];
    if (form == Form::nonblocking) return "MPI_I" + name;
    name[0] = static_cast<char>(name[0] - 'a' + 'A');
    return "MPI_" + name + (form == Form::persistent ? "_init" : "");
}

}  // namespace

bool conflict(const Signature& one, const Signature& other) {
    const auto differ = [](Count first, Count second) {
        return first != second && first != Signature::unspecified && second != Signature::unspecified;
    };
    return one.kind != other.kind || one.form != other.form || one.op != other.op || differ(one.root, other.root) ||
           differ(one.bytes, other.bytes);
}

std::string describe(const Signature& signature) {
    std::string values;
    const auto add = [&](const std::string& value) { values += (values.empty() ? " (" : ", ") + value; };
    if (signature.bytes != Signature::unspecified) add(fmt::format("{} bytes", signature.bytes));
    if (signature.op != 0) add(name_of_op(static_cast<PredefinedOp>(signature.op)));
    if (signature.root != Signature::unspecified) add(fmt::format("root {}", signature.root));
    return procedure_name(signature.kind, signature.form) + values + (values.empty() ? "" : ")");
}

Signature Note::signature(Count length) const {
    Signature signature{static_cast<Kind>(bits & 31), static_cast<Form>(bits >> 5 & 3),
                        static_cast<std::uint8_t>(bits >> 7 & 15)};
    const bool announces = signature.op == announcement_op;
    if (announces) signature.op = 0;
    if (is_piece()) return signature;
    signature.root = static_cast<int>(bits >> 12) - 1;
    if (!announces && signature.kind != Kind::barrier && has_uniform_counts(signature.kind)) signature.bytes = length;
    return signature;
}

}  // namespace tern::coll
