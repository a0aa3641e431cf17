// The stacks of ranks that have crashed or ended the job. Their names are looked up only once all ranks are gone.
#pragma once

#include "mpiexec/message.hpp"
#include "survey/crash.hpp"

namespace tern::mpiexec {

class PostMortem {
public:
    explicit PostMortem(std::uint32_t first_job) : first_job_(first_job) {}

    void note_crash(const Message& crashed);
    // Of the failure that ends the job.
    void note_call(const Message& failure);

    // The job's last message, which may be empty, with the crashes before it and the place of the call after it.
    std::string explain(const std::string& message) const;

private:
    std::uint32_t first_job_;
    std::vector<survey::Crash> crashes_;
    survey::Stack call_;
};

}  // namespace tern::mpiexec
