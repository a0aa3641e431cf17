// Where the ranks' output goes: to mpiexec's own two streams, or to files that mpiexec writes.
#pragma once

#include <deque>

#include "mpiexec/console.hpp"
#include "mpiexec/plan.hpp"

namespace tern::mpiexec {

struct OutputStyle {
    Tagging tagging;
    std::string directory;  // Open MPI's, with two files for each rank
    bool copies = true;     // what goes there is shown as well
    // Hydra's, in which %r is the rank, %g the job, %h the host and %p its number.
    std::string output_pattern;
    std::string error_pattern;

    bool is_plain() const {
        return !tagging.any() && directory.empty() && output_pattern.empty() && error_pattern.empty();
    }
};

class Outputs {
public:
    // Creates the files of the plan's ranks, or throws. `on_error` gets errno after a failed write.
    Outputs(const Plan& plan, OutputStyle style, std::function<void(int)> on_error);

    // An `output` or `error_output` message.
    void add(const Message& message);
    // The first shows all that waits. The second adds mpiexec's last word, unless that is empty.
    void finish_output();
    void finish_errors(const std::string& line) { errors().finish(line); }

    bool congested() const;
    bool idle() const;

private:
    Console& errors() { return separate_errors_ ? *separate_errors_ : output_; }
    std::string path_for(const Message& message);
    std::string expand_pattern(std::string_view pattern, int job, int rank) const;
    Console* file_for(const Message& message);

    OutputStyle style_;
    std::function<void(int)> on_error_;
    launch::Placement placement_;
    Words hosts_;                        // by machine
    std::map<std::uint32_t, int> jobs_;  // numbered from 0 as they appear

    Console output_;
    std::optional<Console> separate_errors_;  // none if both streams go to one file
    std::map<std::string, Console> files_;
    const Console* last_file_ = nullptr;
};

}  // namespace tern::mpiexec
