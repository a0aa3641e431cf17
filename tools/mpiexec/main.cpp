// mpiexec. `options` and `planner` make a Plan. The Head runs it through a tree of Agents, one a host, each with
// a Node of Ranks and a Branch for every agent below it. Messages are all that passes between them.
#include <cstdio>
#include <exception>

#include "mpiexec/head.hpp"
#include "mpiexec/planner.hpp"
#include "mpiexec/remote.hpp"

int main(int argc, char** argv) try {
    using namespace tern::mpiexec;
    const Words arguments(argv + 1, argv + argc);
    if (arguments == Words{agent_flag}) return serve_as_agent();
    if (arguments == Words{tern::launch::adopt_flag}) return Head(make_adoption_plan(), Tagging::none, {}).run();

    const Options options = parse_options(arguments);
    if (!options.answer.empty()) return std::fputs(options.answer.c_str(), stdout) < 0;
    return Head(make_plan(options), options.tagging, options.timeout_seconds).run();
} catch (const std::exception& error) {
    std::fprintf(stderr, "mpiexec: %s\n", error.what());
    return 1;
}
