#include "mpiexec/job_map.hpp"

#include <fmt/core.h>

namespace tern::mpiexec {

std::string describe_machine(const Plan& plan, const launch::Placement& placement, int machine, const std::string& host,
                             const std::vector<Share>& shares) {
    std::string text;
    for (int index = 0; index < placement.ranks_on(machine); ++index) {
        const int rank = placement.rank_at({machine, index});
        text += fmt::format("rank {}: host {}, program {}, {}\n", rank, host, plan.app_number_of(rank),
                            shares.empty() ? "not bound"
                                           : fmt::format("socket {}, cores {}, processors {}", shares[index].sockets,
                                                         shares[index].cores, shares[index].text));
    }
    return text;
}

std::string predict_map(const Plan& plan) {
    const launch::Placement placement = launch::Placement::parse(plan.mapping, plan.size).value();
    const Words hosts = plan.host_names();
    std::string text;
    for (int machine = 0; machine < placement.machine_count(); ++machine)
        text += describe_machine(plan, placement, machine, hosts[machine],
                                 share_processors(plan.binding, placement, machine));
    return text;
}

}  // namespace tern::mpiexec
