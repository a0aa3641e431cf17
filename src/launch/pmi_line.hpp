// The lines of the PMI-1 protocol, "cmd=NAME field=value ...", as both the client and mpiexec read them.
//
// With our own mpiexec, `put`, `get`, `barrier_in` and `abort` are PMI-1's. These commands are ours:
//   join rank=R      answered by `joined`, with all that the rank needs to start and the node's memory,
//                    or by `taken` if another process has been that rank
//   active now=B     not answered
//   all_needed       not answered; a rank that exits without joining is a fault
//   spoil            not answered; the job goes on, but must not end with status 0
//   stack frames=H   not answered; where the `abort` that follows was called
//   crash report=H   not answered; tern-stacks sends it for a rank that is about to die
//   release ...      see news_channel.hpp
//   spawn request=H  answered by `spawn_result`
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tern::launch {

// Names the socket of our mpiexec.
inline constexpr const char* mpiexec_socket_variable = "PMI_TERN_SOCKET";
inline constexpr std::string_view mpiexec_socket_prefix = "tern-mpiexec-";
// Makes mpiexec serve its parent process, which is at the other end of standard input.
inline constexpr const char* adopt_flag = "--serve-parent";
// The key-value store of published service names. Unlike a job's own, its values may change and any job may read them.
inline constexpr std::string_view name_store = "names";
// A key in that store, which no service's can be. Its value says what the ranks are doing: JobStates, in hex.
inline constexpr std::string_view survey_key = "survey";
// The same with the stacks of all ranks.
inline constexpr std::string_view stacks_key = "stacks";
// Set by a rank of another launcher, to tell the programs that it starts that they are not that rank.
inline constexpr const char* rank_taken_variable = "PMI_TERN_RANK_TAKEN";

class PmiLine {
public:
    // Removes the first line from `received`, if it is complete.
    static std::optional<PmiLine> take_from(std::string& received);

    // Empty if there is no such field.
    std::string_view operator[](std::string_view field) const;
    // Throws if the field is not a number.
    int number(std::string_view field) const;
    const std::string& text() const { return text_; }

private:
    explicit PmiLine(std::string text) : text_(std::move(text)) {}

    std::string text_;
};

}  // namespace tern::launch
