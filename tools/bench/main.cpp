// tern-bench: chooses the benchmarks and their sizes, and times them.
#include <algorithm>
#include <cstdio>
#include <ctime>

#include "benchmark.hpp"
#include "device.hpp"
#include "footprint.hpp"

namespace bench {
namespace {

constexpr double sample_seconds = 0.005;
constexpr double seconds_for_one_size = 2;  // fewer samples are taken of steps that are slower than this allows
constexpr Size fewest_samples = 3;

double now() {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

// The time of the slowest rank.
double time_steps(Trial& trial, Size steps) {
    static std::uint64_t round = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    double seconds = -now();
    for (Size step = 0; step < steps; ++step) trial.step(++round);
    seconds += now();
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

void check_on_device(Trial& trial) {
    if (!buffers_on_device) return;
    checks_payloads = true;
    time_steps(trial, 1);
    checks_payloads = false;
}

Result measure(const Benchmark& benchmark, Size size, const Options& options) {
    const std::unique_ptr<Trial> trial = benchmark.make(size);
    check_on_device(*trial);
    time_steps(*trial, options.warm_up);
    Size steps = options.iterations.value_or(1);
    while (!options.iterations && time_steps(*trial, steps) < sample_seconds) steps *= 2;

    const Unit unit = benchmark.unit;
    Result result{benchmark.name,
                  size,
                  unit == Unit::microseconds           ? "us"
                  : unit == Unit::megabytes_per_second ? "MB/s"
                                                       : "million/s",
                  {},
                  steps};
    double spent = 0;
    for (Size taken = 0; taken < options.samples.value_or(default_samples); ++taken) {
        if (!options.samples && taken >= fewest_samples && spent > seconds_for_one_size) break;
        const double seconds = time_steps(*trial, steps);
        spent += seconds;
        const double microseconds =
            (1e6 * seconds / static_cast<double>(steps) - benchmark.computing_microseconds) / benchmark.operations;
        const double work = unit == Unit::megabytes_per_second ? static_cast<double>(size) : 1;
        result.samples.push_back(unit == Unit::microseconds ? microseconds : work / microseconds);
    }
    check_on_device(*trial);
    return result;
}

void run(const Benchmark& benchmark, const Options& options, Printer& printer) {
    const Sizes& sizes = benchmark.sizes;
    if (sizes.least == sizes.most) return printer.print(measure(benchmark, sizes.least, options));

    const Size limit = options.memory_limit.value_or(default_memory_limit);
    const Size available = available_share() / 10 * 9;
    const Size first = options.least_size.value_or(std::min(sizes.least, options.most_size.value_or(sizes.least)));
    const Size last = options.most_size.value_or(std::max(first, options.memory_limit.value_or(sizes.most)));
    for (Size size = first; size <= last; size = std::max<Size>(1, 2 * size)) {
        const std::string subject = benchmark.name + " of " + std::to_string(size) + " bytes ";
        if (size > std::min(limit, available) / benchmark.buffers)
            return printer.remark(subject + "would need more than the " + std::to_string(std::min(limit, available)) +
                                  " bytes that " + (limit < available ? "-M allows" : "the machine can spare") +
                                  " a rank");
        if (sizes.granule > 1 && (size == 0 || size % sizes.granule != 0)) {
            printer.remark(subject + "is left out: sizes are multiples of " + std::to_string(sizes.granule));
        } else {
            printer.print(measure(benchmark, size, options));
        }
    }
}

void print_help(const Benchmarks& all) {
    std::printf("%s\nBenchmarks:\n", usage);
    const auto line = [](const std::string& name, const std::string& text) {
        std::printf("  %-26s%s\n", name.c_str(), text.c_str());
    };
    line("all", "every one that the job has enough ranks for, but those with threads");
    line("start-up", "the time in MPI_Init");
    line("memory", "a rank's resident memory after MPI_Init, and after a message from each rank");
    for (const Benchmark& benchmark : all) line(benchmark.name, benchmark.description);
}

bool asks_for(const Options& options, const std::string& name) {
    return std::find(options.benchmarks.begin(), options.benchmarks.end(), name) != options.benchmarks.end();
}

Benchmarks choose(const Benchmarks& all, const Options& options, int thread_level) {
    Benchmarks chosen;
    for (const std::string& name : options.benchmarks) {
        const std::size_t before = chosen.size();
        for (const Benchmark& each : all)
            if (each.name == name || (name == "all" && !each.needs_threads && ranks >= each.least_ranks))
                chosen.push_back(each);
        if (chosen.size() == before && name != "start-up" && name != "memory")
            throw Refusal("there is no benchmark \"" + name + "\"; --help lists them");
    }
    for (const Benchmark& each : chosen) {
        if (ranks < each.least_ranks)
            throw Refusal(each.name + " needs " + std::to_string(each.least_ranks) + " ranks");
        if (each.needs_threads && thread_level < MPI_THREAD_MULTIPLE) throw Refusal("this MPI does not allow threads");
    }
    return chosen;
}

void run_all(const Options& options, double start_up_seconds, int thread_level) {
    Benchmarks all;
    for (const auto add : {add_point_to_point, add_collectives, add_one_sided, add_overlap, add_heap}) add(all);
    if (options.help) return rank == 0 ? print_help(all) : void();

    const Benchmarks chosen = choose(all, options, thread_level);
    if (options.on_device) choose_device();
    Printer printer(options);
    if (asks_for(options, "memory") || asks_for(options, "all")) print_memory(printer);
    if (asks_for(options, "start-up") || asks_for(options, "all")) print_start_up(start_up_seconds, printer);
    for (const Benchmark& benchmark : chosen) {
        try {
            run(benchmark, options, printer);
        } catch (const Refusal& refusal) {
            printer.remark(benchmark.name + " ends here: " + refusal.what());
        }
    }
    printer.finish();
}

}  // namespace

void expect(bool right) {
    if (right) return;
    std::fprintf(stderr, "tern-bench: rank %d received a wrong payload\n", rank);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

}  // namespace bench

int main(int argc, char** argv) {
    using namespace bench;
    // Other MPIs slow down at MPI_THREAD_MULTIPLE, so only the benchmarks that need it ask for it.
    const bool threads = std::any_of(argv, argv + argc,
                                     [](std::string_view word) { return word == "threads" || word == "thread-rate"; });
    int level = 0;
    const double began = now();
    MPI_Init_thread(&argc, &argv, threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    const double start_up_seconds = now() - began;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    int status = 0;
    try {
        run_all(parse_options(argc, argv), start_up_seconds, level);
    } catch (const Refusal& refusal) {
        if (rank == 0) std::fprintf(stderr, "tern-bench: %s\n", refusal.what());
        status = 2;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "tern-bench: rank %d: %s\n", rank, error.what());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    MPI_Finalize();
    return status;
}
