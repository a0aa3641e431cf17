// The `tern` command. Only this file sees the parser; each subcommand has a file of its own.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdio>

#include "tern/commands.hpp"

int main(int argc, char** argv) try {
    using namespace tern::command;
    CLI::App app("Looks into Tern and the jobs that run on it.", "tern");
    app.set_version_flag("--version", "tern (Tern MPI) " TERN_VERSION);
    app.require_subcommand(1);
    app.add_subcommand("ps", "List your running jobs and what each rank is doing")->callback(list_jobs);
    app.add_subcommand("info", "Show the version, binary interfaces, transports and settings")->callback(show_info);

    std::vector<std::string> inputs;
    std::string output;
    CLI::App* report = app.add_subcommand("report", "Make one HTML page of a trace, or plot results of tern-bench");
    report->add_option("input", inputs, "A trace's directory, or JSON and CSV files")->required();
    report->add_option("-o,--output", output,
                       "The page, or for plots also an .svg (report.html, in a trace's directory)");
    report->callback([&] { write_report(inputs, output); });

    std::string directory;
    CLI::App* convert = app.add_subcommand("convert", "Turn the logs that TERN_TRACE leaves into an OTF2 archive");
    convert->add_option("directory", directory)->required();
    convert->callback([&] { convert_trace(directory); });

    CLI11_PARSE(app, argc, argv);
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "tern: %s\n", error.what());
    return 1;
}
