// The `tern` command. Only this file sees the parser; each subcommand has a file of its own.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdio>

#include "tern/commands.hpp"

int main(int argc, char** argv) try {
    using namespace tern::command;
    // The program's words must not meet the parser, which would take some for its own.
    if (argc > 2 && argv[1] == std::string_view("run")) {
        if (argv[2][0] != '-') return run_on_tern({argv + 2, argv + argc});
        if (argc > 3 && argv[2] == std::string_view("--")) return run_on_tern({argv + 3, argv + argc});
    }

    CLI::App app("Looks into Tern MPI and the jobs that run on it.", "tern");
    app.set_version_flag("--version", "tern (Tern MPI) " TERN_VERSION);
    app.require_subcommand(0, 1);  // with a least of 1, the error would not name a misspelt one
    std::vector<int> processes;
    bool with_stacks = false;
    CLI::App* ps = app.add_subcommand("ps", "List your running jobs and what each rank is doing");
    ps->add_option("pid", processes, "Only the jobs of these processes: launchers, or ranks");
    ps->add_flag("--stacks", with_stacks, "Show the stacks of all ranks, folded where they are alike");
    ps->callback([&] { list_jobs(processes, with_stacks); });
    app.add_subcommand("info", "Show the version, binary interfaces, transports and settings")
        ->footer(describe_settings())
        ->callback(show_info);
    app.add_subcommand("run", "Run a program built for MPICH or Open MPI on Tern, under another launcher")
        ->footer(
            "Put it in front of the program, as in: srun --mpi=pmix tern run ./program\n"
            "Tern's own mpiexec needs no such prefix.")
        ->add_option("command", "The program and its arguments")
        ->expected(1, -1)
        ->required();

    std::vector<std::string> inputs;
    std::string output;
    CLI::App* report = app.add_subcommand("report", "Make one HTML page of a trace, or of results of tern-bench");
    report->add_option("input", inputs, "A trace (its directory or its traces.otf2), or JSON and CSV files")
        ->required();
    report->add_option("-o,--output", output,
                       "The page, or for plots also an .svg (report.html, in a trace's directory)");
    report->callback([&] { write_report(inputs, output); });

    std::string directory;
    CLI::App* convert = app.add_subcommand("convert", "Turn the logs that TERN_TRACE leaves into an OTF2 archive");
    convert->add_option("directory", directory, "Where the logs are; the archive takes their place")->required();
    convert->callback([&] { convert_trace(directory); });

    CLI11_PARSE(app, argc, argv);
    if (!app.get_subcommands().empty()) return 0;
    std::fputs(app.help().c_str(), stderr);
    return 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "tern: %s\n", error.what());
    return 1;
}
