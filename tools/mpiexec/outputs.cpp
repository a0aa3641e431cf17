#include "mpiexec/outputs.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "base/error.hpp"
#include "mpiexec/process.hpp"

namespace tern::mpiexec {

Outputs::Outputs(const Plan& plan, OutputStyle style, std::function<void(int)> on_error)
    : style_(std::move(style)),
      on_error_(std::move(on_error)),
      placement_(launch::Placement::parse(plan.mapping, plan.size).value()),
      hosts_(plan.host_names()),
      jobs_{{plan.id, 0}},
      output_(STDOUT_FILENO, style_.tagging, on_error_) {
    if (!same_file("/proc/self/fd/1", "/proc/self/fd/2"))
        separate_errors_.emplace(STDERR_FILENO, style_.tagging, on_error_);
    for (int rank = 0; rank < plan.size && !style_.is_plain(); ++rank) {
        for (const Message::Kind kind : {Message::Kind::output, Message::Kind::error_output})
            file_for({.kind = kind, .number = rank, .job = plan.id});
    }
}

// The hosts of a spawned job are known only to its own agents.
std::string Outputs::expand_pattern(std::string_view pattern, int job, int rank) const {
    const int machine = job == 0 ? placement_.machine_of(rank) : 0;
    std::string path;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
        if (pattern[at] != '%') {
            path += pattern[at];
            continue;
        }
        switch (++at < pattern.size() ? pattern[at] : '\0') {
            case 'r': path += std::to_string(rank); break;
            case 'g': path += std::to_string(job); break;
            case 'p': path += std::to_string(machine); break;
            case 'h': path += job == 0 ? hosts_[machine] : "spawned"; break;
            case '%': path += '%'; break;
            default: fail(ErrorClass::arg, "the file pattern {:?} may hold only %r, %g, %h, %p and %%", pattern);
        }
    }
    return path;
}

// Empty if the stream has no file.
std::string Outputs::path_for(const Message& message) {
    const bool is_output = message.kind == Message::Kind::output;
    const std::string& pattern = is_output ? style_.output_pattern : style_.error_pattern;
    if (message.number == Message::own_words || (pattern.empty() && style_.directory.empty())) return {};
    const int job = jobs_.try_emplace(message.job, jobs_.size()).first->second;
    if (!pattern.empty()) return expand_pattern(pattern, job, message.number);
    return fmt::format("{}/{}/rank.{:0{}}/{}", style_.directory, job + 1, message.number,
                       std::to_string(placement_.rank_count()).size(), is_output ? "stdout" : "stderr");
}

Console* Outputs::file_for(const Message& message) {
    const std::string path = path_for(message);
    if (path.empty()) return nullptr;
    if (const auto known = files_.find(path); known != files_.end()) return &known->second;
    std::error_code left_to_open;
    std::filesystem::create_directories(std::filesystem::path(path).parent_path(), left_to_open);
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666));
    if (!file) fail_with_errno(ErrorClass::io, "cannot create " + path);
    return &files_.try_emplace(path, file.get(), style_.tagging, on_error_).first->second;
}

void Outputs::add(const Message& message) {
    Console* file = nullptr;
    try {
        file = file_for(message);
    } catch (const Error&) {
        on_error_(errno);
    }
    if (file) file->add(message);
    if (file) last_file_ = file;
    if (!file || (!style_.directory.empty() && style_.copies))
        (message.kind == Message::Kind::output ? output_ : errors()).add(message);
}

void Outputs::finish_output() {
    output_.finish("");
    for (auto& [path, file] : files_) file.finish("");
}

// This is asked for each rank in each turn of the event loop, so one file speaks for all.
bool Outputs::congested() const {
    return output_.congested() || (separate_errors_ && separate_errors_->congested()) ||
           (last_file_ && last_file_->congested());
}

bool Outputs::idle() const {
    return output_.idle() && (!separate_errors_ || separate_errors_->idle()) &&
           std::ranges::all_of(files_, [](const auto& entry) { return entry.second.idle(); });
}

}  // namespace tern::mpiexec
