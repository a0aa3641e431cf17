#include "mpiexec/options.hpp"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <map>

#include "launch/text.hpp"
#include "mpiexec/config_file.hpp"
#include "mpiexec/foreign.hpp"
#include "mpiexec/input.hpp"
#include "mpiexec/policy.hpp"

namespace tern::mpiexec {
namespace {

class Parser {
public:
    explicit Parser(const Words& arguments) : words_(arguments.begin(), arguments.end()) {}
    Options parse();

    Section& section() { return options.sections.back(); }
    std::string value();
    int count() { return to_count(flag_, value()); }
    std::string assignment();
    void set_timeout(const std::string& text);
    void export_variable();
    void set_parameter(std::string_view prefix);
    // For one of the readers in policy.hpp.
    void place(decltype(read_map_by)* read) { place(read, value()); }
    void place(decltype(read_map_by)* read, const std::string& text);
    void choose_input();
    void choose_output_directory();
    void choose_display();
    void ignore(const std::string& text = "") { options.ignored.push_back(flag_ + text); }
    void choose_launcher();
    void choose_tolerance();
    void include_file();
    void add_hosts(const HostList& hosts);

    Options options;

private:
    std::string take();
    void parse_flag(const std::string& word);
    void follow_foreign_settings();

    std::deque<std::string> words_;
    std::string flag_;                                        // the one being read
    std::map<decltype(read_map_by)*, std::string> policies_;  // the last text of each
    bool included_file_ = false;
    std::size_t host_count_ = 0;
};

struct Flag {
    std::string_view names;  // each may be written with one dash or two
    std::string_view usage;  // empty for a flag that --help leaves out
    std::string_view help;
    void (*read)(Parser&);
};

std::string help_text();

constexpr Flag flags[] = {
    {"n np c", "-n N", "start N ranks of the program", [](Parser& p) { p.section().program.ranks = p.count(); }},
    {"wdir wd", "-wdir DIR", "run the program in DIR", [](Parser& p) { p.section().program.directory = p.value(); }},
    {"path", "-path DIRS", "look for the program in DIRS before PATH",
     [](Parser& p) { p.section().program.search_path = p.value(); }},
    {"env", "-env NAME VALUE", "set a variable for the program",
     [](Parser& p) { p.section().program.variables.push_back(p.assignment()); }},
    {"genv", "-genv NAME VALUE", "set a variable for all programs",
     [](Parser& p) { p.options.variables.push_back(p.assignment()); }},
    {"x", "-x NAME=VALUE", "the same, but after the first program only for its own",
     [](Parser& p) { p.export_variable(); }},
    {"host hosts H", "-host A,B:4", "run on these hosts, with 4 slots on B",
     [](Parser& p) { p.add_hosts(parse_host_list(p.value())); }},
    {"hostfile f machinefile machine", "-hostfile FILE", "run on the hosts in FILE",
     [](Parser& p) {
         const HostList hosts = read_host_file(p.value());
         if (std::ranges::any_of(hosts, &HostEntry::has_ignored_attribute))
             p.options.ignored.emplace_back("ifhn= and binding= in the host file");
         p.add_hosts(hosts);
     }},
    {"ppn N npernode perhost", "-ppn N", "place N ranks on each host in turn",
     [](Parser& p) { p.options.ranks_per_host = p.count(); }},
    {"pernode", "", "", [](Parser& p) { p.options.ranks_per_host = 1; }},
    {"map-by", "--map-by HOW", "deal ranks out to each node, socket, numa or core; also ppr:N:socket and :PE=N",
     [](Parser& p) { p.place(read_map_by); }},
    {"bynode rr", "", "", [](Parser& p) { p.place(read_map_by, "node"); }},
    {"byslot", "", "", [](Parser& p) { p.place(read_map_by, "slot"); }},
    {"bycore", "", "", [](Parser& p) { p.place(read_map_by, "core"); }},
    {"bysocket", "", "", [](Parser& p) { p.place(read_map_by, "socket"); }},
    {"npersocket", "-npersocket N", "place N ranks on each socket",
     [](Parser& p) { p.place(read_map_by, fmt::format("ppr:{}:socket", p.count())); }},
    {"rank-by", "--rank-by ORDER", "slot, node, core, numa, socket, fill or span",
     [](Parser& p) { p.place(read_rank_by); }},
    {"bind-to binding", "--bind-to UNIT", "none, hwthread, core, l1cache, l2cache, l3cache, numa or socket",
     [](Parser& p) { p.place(read_bind_to); }},
    {"bind-to-core", "", "", [](Parser& p) { p.place(read_bind_to, "core"); }},
    {"bind-to-socket", "", "", [](Parser& p) { p.place(read_bind_to, "socket"); }},
    {"cpus-per-proc cpus-per-rank", "", "", [](Parser& p) { p.options.binding.cores_per_rank = p.count(); }},
    {"use-hwthread-cpus", "", "", [](Parser& p) { p.options.binding.grain = Unit::hardware_thread; }},
    {"oversubscribe", "", "", [](Parser& p) { p.options.binding.may_overload = true; }},
    {"cpu-set cpu-list", "--cpu-set LIST", "use only these cores of each host, such as 0-3,8",
     [](Parser& p) { p.place(read_cpu_set); }},
    {"rankfile rf", "--rankfile FILE", "take each rank's host and cores from FILE",
     [](Parser& p) { p.options.rank_file = read_rank_file(p.value()); }},
    {"report-bindings", "--report-bindings", "show each rank's processors",
     [](Parser& p) { p.options.binding.report = true; }},
    {"display-map", "--display-map", "show each rank's host, socket and cores",
     [](Parser& p) { p.options.binding.display = true; }},
    {"display", "", "", [](Parser& p) { p.choose_display(); }},
    {"do-not-launch", "--do-not-launch", "show that for hosts like this one, and start nothing",
     [](Parser& p) {
         p.options.binding.display = true;
         p.options.launches = false;
     }},
    {"iface", "-iface NAME", "use this interface for TCP",
     [](Parser& p) { p.options.variables.push_back("MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE=" + p.value()); }},
    {"mca gmca omca", "", "", [](Parser& p) { p.set_parameter("OMPI"); }},
    {"prtemca", "", "", [](Parser& p) { p.set_parameter("PRTE"); }},
    {"pmixmca", "", "", [](Parser& p) { p.set_parameter("PMIX"); }},
    {"stdin", "--stdin RANK", "give standard input to this rank (0), or to none", [](Parser& p) { p.choose_input(); }},
    {"l prepend-rank", "-l", "begin each line of output with \"[RANK] \"",
     [](Parser& p) { p.options.output.tagging.rank = true; }},
    {"tag-output", "--tag-output", "begin it with \"[1,RANK]<stdout>: \"",
     [](Parser& p) { p.options.output.tagging.rank_and_stream = true; }},
    {"timestamp-output", "--timestamp-output", "begin it with the time",
     [](Parser& p) { p.options.output.tagging.time = true; }},
    {"output-filename", "--output-filename DIR", "copy each rank's output to DIR/1/rank.RANK/stdout and stderr",
     [](Parser& p) { p.choose_output_directory(); }},
    {"outfile-pattern outfile", "-outfile-pattern FILE",
     "send standard output to FILE, where %r is the rank and %h the host",
     [](Parser& p) { p.options.output.output_pattern = p.value(); }},
    {"errfile-pattern errfile", "-errfile-pattern FILE", "the same for standard error",
     [](Parser& p) { p.options.output.error_pattern = p.value(); }},
    {"quiet q", "--quiet", "do not warn of other MPIs' flags and settings that are ignored",
     [](Parser& p) { p.options.quiet = true; }},
    {"timeout", "--timeout SECONDS", "end the job after this time, with status 124",
     [](Parser& p) { p.set_timeout(p.value()); }},
    {"with-ft", "--with-ft ulfm", "go on when ranks or hosts are lost", [](Parser& p) { p.choose_tolerance(); }},
    {"disable-auto-cleanup", "-disable-auto-cleanup", "the same",
     [](Parser& p) { p.options.tolerates_failures = true; }},
    {"summary", "--summary", "show at the end where the time and Tern's memory went",
     [](Parser& p) { p.options.variables.emplace_back("TERN_SUMMARY=on"); }},
    {"check", "--check", "look for faults in the program's use of MPI, at some cost in speed",
     [](Parser& p) { p.options.variables.emplace_back("TERN_CHECK=on"); }},
    {"trace", "--trace DIRECTORY", "write an OTF2 trace into a new or empty directory",
     [](Parser& p) { p.options.trace_directory = p.value(); }},
    {"record", "--record DIRECTORY", "save what timing decides in a new or empty directory",
     [](Parser& p) { p.options.record_directory = p.value(); }},
    {"replay", "--replay DIRECTORY", "repeat the run that was recorded there",
     [](Parser& p) { p.options.replay_directory = p.value(); }},
    {"launcher bootstrap", "--launcher KIND", "reach hosts by ssh or slurm, or pretend them here with fork",
     [](Parser& p) { p.choose_launcher(); }},
    {"launcher-exec bootstrap-exec", "--launcher-exec COMMAND", "run COMMAND in place of ssh or srun",
     [](Parser& p) {
         const std::string command = p.value();
         for (const std::string_view word : launch::split(command, " ")) p.options.launcher.command.emplace_back(word);
     }},
    {"fan-out", "--fan-out N", "let each host reach at most N others itself (32)",
     [](Parser& p) { p.options.launcher.fan_out = p.count(); }},
    {"usize", "-usize N", "set MPI_UNIVERSE_SIZE", [](Parser& p) { p.options.universe_size = p.count(); }},
    {"initial-errhandler", "-initial-errhandler NAME", "mpi_errors_are_fatal, mpi_errors_abort or mpi_errors_return",
     [](Parser& p) { p.options.variables.push_back("TERN_INITIAL_ERRHANDLER=" + p.value()); }},
    {"memory-alloc-kinds", "-memory-alloc-kinds LIST", "request kinds of memory, such as system,cuda:device",
     [](Parser& p) { p.options.variables.push_back("TERN_MEMORY_ALLOC_KINDS=" + p.value()); }},
    {"configfile app", "-configfile FILE", "read the programs from FILE, one a line",
     [](Parser& p) { p.include_file(); }},
    {"help h", "--help", "show this text", [](Parser& p) { p.options.answer = help_text(); }},
    {"version V", "--version", "show the version",
     [](Parser& p) { p.options.answer = "mpiexec (Tern MPI) " TERN_VERSION "\n"; }},

    // These ask for what always holds here, or concern parts that only other launchers have.
    {"allow-run-as-root genvall envall v verbose disable-hostname-propagation disable-x", "", "", [](Parser&) {}},
    {"prefix demux", "", "", [](Parser& p) { p.value(); }},
    // These would change the job.
    {"enable-x nooversubscribe print-all-exitcodes", "", "", [](Parser& p) { p.ignore(); }},
    {"genvlist envlist arch soft file rmk membind", "", "",
     [](Parser& p) { p.ignore(fmt::format(" {:?}", p.value())); }},
};

const Flag* find_flag(std::string_view name) {
    const Flag* flag = std::ranges::find_if(flags, [&](const Flag& candidate) {
        return std::ranges::count(launch::split(candidate.names, " "), name) > 0;
    });
    return flag == std::end(flags) ? nullptr : flag;
}

std::string help_text() {
    std::string text =
        "usage: mpiexec [OPTION]... PROGRAM [ARGUMENT]... [: [OPTION]... PROGRAM [ARGUMENT]...]...\n"
        "Runs programs as one MPI job. Programs built for MPICH or Open MPI run on Tern as they are.\n\n";
    for (const Flag& flag : flags) {
        if (!flag.usage.empty()) text += fmt::format("  {:26}{}\n", flag.usage, flag.help);
    }
    return text +
           "\nOther MPIs' settings, as in --mca, are followed where they choose an interface, provider or binding.\n";
}

Options Parser::parse() {
    if (const std::string_view limit = launch::variable("MPIEXEC_TIMEOUT"); !limit.empty()) {
        flag_ = "MPIEXEC_TIMEOUT";
        set_timeout(std::string(limit));
    }
    do {
        options.sections.emplace_back();
        while (!words_.empty() && words_.front().starts_with('-') && options.answer.empty()) {
            const std::string word = take();
            if (word == "--") break;
            parse_flag(word);
        }
        if (!options.answer.empty()) break;
        while (!words_.empty() && words_.front() != ":") section().program.command.push_back(take());
        if (section().program.command.empty()) fail(ErrorClass::arg, "no program is given; see mpiexec --help");
    } while (!words_.empty() && take() == ":");
    if (options.answer.empty()) follow_foreign_settings();
    const Binding& binding = options.binding;
    if (options.rank_file && (options.ranks_per_host > 0 || binding.map_by != Unit::unsaid || options.numbering ||
                              binding.cores_per_rank > 0 || binding.bind_to > Unit::core))
        options.ignored.emplace_back("the mapping and binding that are asked for beside the rank file");
    return std::move(options);
}

// A flag overrules the setting that stands for it. Intel MPI's and MVAPICH's bindings are mappings too.
void Parser::follow_foreign_settings() {
    const bool mapped = policies_.contains(read_map_by) || options.binding.cores_per_rank > 0 || options.rank_file;
    std::map<std::string, bool> settled{
        {"map-by", mapped || options.ranks_per_host > 0}, {"ppn", mapped || options.ranks_per_host > 0},
        {"bind-to", policies_.contains(read_bind_to)},    {"rank-by", policies_.contains(read_rank_by)},
        {"cpu-set", !options.binding.cpu_set.empty()},    {"with-ft", options.tolerates_failures.has_value()}};
    for (const ImpliedFlag& implied : translate_foreign_settings(options)) {
        const bool maps = implied.setting.starts_with("I_MPI_") || implied.setting.starts_with("MV");
        if ((maps && mapped) || std::exchange(settled.at(implied.flag), true)) continue;
        flag_ = implied.setting;
        words_ = {implied.value};
        find_flag(implied.flag)->read(*this);
    }
}

void Parser::parse_flag(const std::string& word) {
    const std::size_t equals = word.find('=');
    flag_ = word.substr(0, equals);
    const Flag* flag = find_flag(std::string_view(flag_).substr(flag_.starts_with("--") ? 2 : 1));
    if (!flag) fail(ErrorClass::arg, "unknown option {}; see mpiexec --help", flag_);

    if (equals != word.npos) words_.push_front(word.substr(equals + 1));
    const std::size_t words_left = words_.size();
    flag->read(*this);
    if (equals != word.npos && words_.size() == words_left && !included_file_)
        fail(ErrorClass::arg, "{} takes no value", flag_);
}

std::string Parser::take() {
    std::string word = std::move(words_.front());
    words_.pop_front();
    return word;
}

std::string Parser::value() {
    if (words_.empty()) fail(ErrorClass::arg, "{} needs a value", flag_);
    return take();
}

// "NAME VALUE" or "NAME=VALUE"
std::string Parser::assignment() {
    const std::string name = value();
    return name.find('=') == name.npos ? name + '=' + value() : name;
}

// A bare name asks for nothing: ranks get the whole environment anyway.
void Parser::export_variable() {
    const std::string word = value();
    if (word.find('=') == word.npos) return;
    (options.sections.size() == 1 ? options.variables : section().program.variables).push_back(word);
}

// As in Open MPI, a parameter becomes a variable.
void Parser::set_parameter(std::string_view prefix) {
    const std::string name = value();
    options.variables.push_back(fmt::format("{}_MCA_{}={}", prefix, name, value()));
}

void Parser::set_timeout(const std::string& text) {
    constexpr double longest = 1e9;
    char* end = nullptr;
    const double seconds = std::strtod(text.c_str(), &end);
    if (text.empty() || *end != '\0' || !(seconds >= 0 && seconds <= longest))
        fail(ErrorClass::arg, "{} needs a number of seconds, not {:?}", flag_, text);
    options.timeout_seconds = seconds > 0 ? std::optional(seconds) : std::nullopt;
}

void Parser::place(decltype(read_map_by)* read, const std::string& text) {
    const std::string earlier = std::exchange(policies_[read], text);
    if (!earlier.empty() && earlier != text && options.sections.size() > 1)
        ignore(fmt::format(" {:?}, as the last one holds for all programs", earlier));
    read(options, flag_, text);
}

void Parser::choose_input() {
    const std::string text = value();
    options.input_rank = launch::to_number(text).value_or(-1);
    if (options.input_rank < 0 && !equal_but_for_case(text, "none"))
        fail(ErrorClass::arg, "{} needs one rank or \"none\", not {:?}", flag_, text);
    options.input_rank = std::max(options.input_rank, -1);
}

void Parser::choose_output_directory() {
    constexpr std::string_view suffix = ":nocopy";
    std::string& directory = options.output.directory = value();
    const std::size_t colon = std::min(directory.rfind(':'), directory.size());
    options.output.copies = !equal_but_for_case(std::string_view(directory).substr(colon), suffix);
    if (!options.output.copies) directory.erase(colon);
    if (directory.empty()) fail(ErrorClass::arg, "{} needs a directory", flag_);
}

void Parser::choose_display() {
    const std::string text = value();
    for (const std::string_view word : launch::split(text, ",")) {
        options.binding.*
            choose<bool Binding::*>(
                flag_, word, {{"map", &Binding::display}, {"bind", &Binding::report}, {"bindings", &Binding::report}}) =
            true;
    }
}

// Hydra's names for the other schedulers ask for what is the default in their jobs.
void Parser::choose_launcher() {
    using enum Launcher::Kind;
    const auto kind = choose<std::optional<Launcher::Kind>>(flag_, value(),
                                                            {{"ssh", ssh},
                                                             {"slurm", slurm},
                                                             {"fork", fork},
                                                             {"pbs", {}},
                                                             {"pbsdsh", {}},
                                                             {"lsf", {}},
                                                             {"sge", {}},
                                                             {"flux", {}}});
    options.launcher.kind = kind.value_or(ssh);
    options.launcher_chosen = kind.has_value();
}

void Parser::choose_tolerance() {
    options.tolerates_failures = choose<bool>(flag_, value(),
                                              {{"ulfm", true},
                                               {"mpi", true},
                                               {"yes", true},
                                               {"true", true},
                                               {"1", true},
                                               {"no", false},
                                               {"false", false},
                                               {"0", false}});
}

void Parser::add_hosts(const HostList& hosts) {
    host_count_ += hosts.size();
    if (host_count_ > most_hosts) fail(ErrorClass::arg, "a job may list at most {} hosts", most_hosts);
    section().hosts.insert(section().hosts.end(), hosts.begin(), hosts.end());
}

void Parser::include_file() {
    if (std::exchange(included_file_, true)) fail(ErrorClass::arg, "{} may be given only once", flag_);
    const Words included = read_config_file(value());
    words_.insert(words_.begin(), included.begin(), included.end());
}

}  // namespace

Options parse_options(const Words& arguments) { return Parser(arguments).parse(); }

}  // namespace tern::mpiexec
