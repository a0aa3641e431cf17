// Finds out what all ranks are doing, for `tern ps` and for the time limit. Each agent looks at its own ranks.
#pragma once

#include "mpiexec/node.hpp"
#include "mpiexec/roster.hpp"
#include "survey/rank_state.hpp"

namespace tern::mpiexec {

// As the user has named it, or else by its own name.
std::string host_of(const Plan& plan);

// The text of the `surveyed` message that answers `survey`.
std::string survey_node(const Plan& plan, const Node& node, const Message& survey);

bool asks_for_survey(const Message& get);

std::string describe_timeout(double seconds, const survey::JobStates& jobs);

// The head's part. `jobs` is how many jobs, spawned ones included, it knows of.
class Surveyor {
public:
    using Client = std::function<void(const survey::JobStates&)>;

    // The roster, if there is one, speaks for the ranks that have ended.
    Surveyor(Recipient agent, const Roster* roster) : agent_(std::move(agent)), roster_(roster) {}

    // Hosts that do not answer soon are left out.
    void survey(std::size_t jobs, Client client, bool with_stacks = false);
    void answer(std::size_t jobs, const Message& get);
    void add(const Message& surveyed);

private:
    bool has_heard_all() const;
    void finish();

    Recipient agent_;
    const Roster* roster_;
    std::vector<Client> clients_;
    int round_ = 0;
    bool with_stacks_ = false;
    std::size_t jobs_expected_ = 0;
    survey::JobStates jobs_;
    Timer deadline_{[this] { finish(); }};
};

}  // namespace tern::mpiexec
