#include "mpiexec/post_mortem.hpp"

#include "launch/archive.hpp"
#include "survey/stack.hpp"

namespace tern::mpiexec {

void PostMortem::note_crash(const Message& crashed) {
    crashes_.push_back(launch::decode<survey::Crash>(crashed.text));
    crashes_.back().spawned = crashed.job != first_job_;
}

void PostMortem::note_call(const Message& failure) {
    if (!failure.key.empty()) call_ = launch::decode<survey::Stack>(failure.key);
}

std::string PostMortem::explain(const std::string& message) const {
    if (crashes_.empty() && call_.empty()) return message;
    std::string text = survey::describe_crashes(crashes_) + message;
    if (!call_.empty()) text += survey::describe_fatal_call(call_);
    if (text.ends_with('\n')) text.pop_back();
    return text;
}

}  // namespace tern::mpiexec
