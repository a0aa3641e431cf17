// mpiexec. `options` and `planner` make a Plan. The Head runs it through a tree of Agents, one a host, each with
// a Node of Ranks and a Branch for every agent below it. Messages are all that passes between them.
#include <cstdio>
#include <exception>

#include "mpiexec/allocation.hpp"
#include "mpiexec/head.hpp"
#include "mpiexec/job_map.hpp"
#include "mpiexec/planner.hpp"
#include "mpiexec/record.hpp"
#include "mpiexec/remote.hpp"
#include "mpiexec/review.hpp"
#include "mpiexec/step.hpp"
#include "mpiexec/tasks.hpp"
#include "mpiexec/trace.hpp"

int main(int argc, char** argv) try {
    using namespace tern::mpiexec;
    tern::launch::plug_standard_streams();
    const Words arguments(argv + 1, argv + argc);
    if (arguments == Words{agent_flag}) return serve_as_agent();
    if (arguments == Words{step_agent_flag}) return serve_in_step();
    if (arguments.size() == 5 && arguments[0] == task_agent_flag)
        return serve_as_task({arguments[1], arguments[2]}, arguments[3], arguments[4]);
    if (arguments == Words{tern::launch::adopt_flag}) return Head(make_adoption_plan(), {}, {}).run();

    Options options = parse_options(arguments);
    if (!options.answer.empty()) return std::fputs(options.answer.c_str(), stdout) < 0;
    options = within_allocation(std::move(options));
    review_settings(options);
    if (!options.launches) return std::fputs(predict_map(make_plan(options)).c_str(), stdout) < 0;
    prepare_record_or_replay(options);
    const bool traces = !options.trace_directory.empty();
    if (traces) prepare_trace(options);
    Plan plan = make_plan(options);
    if (!options.quiet) review_tolerance(plan);
    const int status = Head(std::move(plan), options.output, options.timeout_seconds).run();
    if (traces) convert_trace(options.trace_directory);
    return status;
} catch (const std::exception& error) {
    std::fprintf(stderr, "mpiexec: %s\n", error.what());
    return 1;
}
