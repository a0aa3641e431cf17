// A rank that has the launcher's interface but no MPI, and takes the steps that its arguments name.
// A step is "NAME" or "NAME=VALUE". With "2:" in front it is for rank 2 alone.
#include <fmt/core.h>
#include <poll.h>

#include <csignal>
#include <cstdio>

#include "base/error.hpp"
#include "launch/exchange.hpp"
#include "launch/job.hpp"
#include "launch/losses.hpp"
#include "launch/spawn.hpp"
#include "launch/text.hpp"

namespace {

using namespace tern;
using namespace tern::launch;

std::string own_path;
std::vector<ProcessId> losses;
bool is_released = false;

void wait_for(const auto& condition) {
    for (pollfd request{news_descriptor(), POLLIN, 0}; !condition() && poll(&request, 1, -1) > 0;) {
        const News news = take_news();
        losses.insert(losses.end(), news.losses.begin(), news.losses.end());
        is_released |= news.is_released;
    }
}

// Ranks of other jobs have a star.
void print_losses(std::size_t count) {
    wait_for([count] { return losses.size() >= count; });
    std::string line = "lost";
    for (const ProcessId process : losses)
        line += fmt::format(" {}{}", process.rank, process.job == job().id ? "" : "*");
    fmt::print("{}\n", line);
}

// "RANKS HOSTS STEP...", where "-" stands for no hosts.
void spawn_listeners(std::string_view text) try {
    const std::vector<std::string_view> words = split(text, " ");
    SpawnedProgram program{.command = {own_path},
                           .ranks = to_number(words[0]).value(),
                           .hosts = std::string(words[1] == "-" ? "" : words[1])};
    program.command.insert(program.command.end(), words.begin() + 2, words.end());
    spawn({&program, 1}, fmt::format("port{}", getpid()));
} catch (const Error& error) {
    fmt::print("{}\n", error.what());
}

void take_step(std::string_view name, const std::string& value) {
    if (name == "init") {
        join();
        require_all_ranks();
        set_active(true);
    } else if (name == "finalize") {
        set_active(false);
    } else if (name == "fence") {
        fence();
    } else if (name == "hear") {
        print_losses(std::stoul(value));
    } else if (name == "release") {
        ask_for_release({&job().id, 1});
        wait_for([] { return std::exchange(is_released, false); });
    } else if (name == "spawn") {
        spawn_listeners(value);
    } else if (name == "supervisor") {
        fmt::print("{}\n", job().supervisor);
    } else if (name == "print") {
        fmt::print("{}\n", value);
    } else if (name == "pid") {
        fmt::print("{}\n", getpid());
    } else if (name == "parent") {
        fmt::print("{}\n", getppid());
    } else if (name == "agent") {
        fmt::print("{}\n", job().starter);
    } else if (name == "children") {
        fmt::print("{}\n", read_file("/proc/thread-self/children").value());
    } else if (name == "touch") {
        std::fclose(std::fopen(value.c_str(), "w"));
    } else if (name == "remove") {
        if (std::remove(value.c_str()) != 0) std::abort();
    } else if (name == "kill-agent") {
        kill(job().starter, std::stoi(value));
        sleep(100);
    } else if (name == "fork") {
        if (fork() == 0) _exit(static_cast<int>(sleep(100)));
    } else if (name == "sleep") {
        usleep(std::stoi(value) * 1000);
    } else if (name == "raise") {
        raise(std::stoi(value));
    } else if (name == "abort") {
        abort_job(std::stoi(value), "aborted");
    } else if (name == "exit") {
        std::exit(std::stoi(value));
    } else {
        std::abort();
    }
}

}  // namespace

int main(int argc, char** argv) {
    own_path = argv[0];
    const std::string own_prefix = fmt::format("{}:", variable("PMI_RANK"));
    for (std::string_view step : std::span(argv + 1, argc - 1)) {
        if (step.starts_with(own_prefix)) step.remove_prefix(own_prefix.size());
        if (std::isdigit(step[0])) continue;
        const std::size_t equals = std::min(step.find('='), step.size());
        take_step(step.substr(0, equals), std::string(step.substr(std::min(equals + 1, step.size()))));
        std::fflush(stdout);
    }
}
