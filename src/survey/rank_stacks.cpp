#include "survey/rank_stacks.hpp"

#include <algorithm>

#include "launch/archive.hpp"
#include "launch/text.hpp"
#include "survey/report.hpp"
#include "survey/stack.hpp"
#include "survey/stack_tool.hpp"

namespace tern::survey {
namespace {

struct FrameTree {
    std::string frame;
    std::vector<int> ranks;  // in rising order
    std::vector<FrameTree> callees;

    FrameTree& enter(const std::string& name, int rank) {
        auto callee = std::ranges::find(callees, name, &FrameTree::frame);
        if (callee == callees.end()) callee = callees.insert(callee, {name});
        if (callee->ranks.empty() || callee->ranks.back() != rank) callee->ranks.push_back(rank);
        return *callee;
    }

    void describe_callees(std::string& text, std::size_t indent) const {
        for (const FrameTree& callee : callees) {
            const bool branches = callees.size() > 1 || callee.ranks != ranks;
            if (branches) text += fmt::format("{}{}:\n", std::string(indent, ' '), describe_ranks(callee.ranks));
            const std::size_t inner = indent + (branches ? 4 : 0);
            text += fmt::format("{}{}\n", std::string(inner, ' '), callee.frame);
            callee.describe_callees(text, inner);
        }
    }
};

}  // namespace

void take_stacks(JobState& job) {
    std::vector<RankState*> lacking;
    std::vector<std::string> arguments{"stacks"};
    for (RankState& state : job.states) {
        const auto process = std::ranges::find(job.processes, state.rank, &RankProcess::rank);
        if (!state.stack.empty() || process == job.processes.end()) continue;
        lacking.push_back(&state);
        arguments.push_back(std::to_string(process->id));
    }
    if (lacking.empty()) return;
    const std::vector<std::string> lines = run_stack_tool(std::move(arguments));
    for (std::size_t index = 0; index < std::min(lines.size(), lacking.size()); ++index)
        lacking[index]->stack = launch::decode<Stack>(launch::from_hex(lines[index]));
}

std::string describe_stacks(const JobState& job) {
    RankStates states = job.states;
    std::ranges::stable_sort(states, {}, &RankState::rank);
    StackNames names;
    for (const RankState& state : states) names.add(state.stack);
    names.look_up();

    FrameTree tree;
    for (const RankState& state : states) {
        std::vector<std::string> frames = names.frames_of(state.stack);
        if (!state.call.empty()) frames.insert(frames.begin(), printable(state.call));
        if (frames.empty()) frames.push_back("no stack: " + printable(state.activity));
        FrameTree* node = &tree;
        for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) node = &node->enter(*frame, state.rank);
    }
    std::string text;
    tree.describe_callees(text, 2);
    return text;
}

}  // namespace tern::survey
