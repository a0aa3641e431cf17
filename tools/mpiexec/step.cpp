#include "mpiexec/step.hpp"

#include <algorithm>
#include <csignal>

#include "base/error.hpp"
#include "launch/text.hpp"
#include "mpiexec/allocation.hpp"
#include "mpiexec/branch.hpp"
#include "mpiexec/environment.hpp"
#include "mpiexec/tasks.hpp"

namespace tern::mpiexec {
namespace {

constexpr std::string_view report_mark = "tern-agent ";
constexpr std::size_t first_words_bytes = 1000;
constexpr std::size_t most_hosts_named = 8;
// Before each of SIGTERM, on which srun cancels the step, and SIGKILL.
constexpr Nanoseconds time_to_exit = 2 * second;

// The agent on this host reports a loopback address if that is what the host's name stands for here.
void replace_loopback_addresses(std::vector<Host>& hosts) {
    const auto is_loopback = [](const Host& host) {
        return host.contact.address.starts_with("127.") || host.contact.address == "::1";
    };
    const auto other = std::find_if_not(hosts.begin(), hosts.end(), is_loopback);
    if (other == hosts.end()) return;
    for (Host& host : hosts) {
        if (is_loopback(host)) host.contact.address = own_address_towards(other->contact.address);
    }
}

}  // namespace

bool choose_step(Plan& plan) {
    if (plan.below.empty() || !plan.below[0].contact.empty()) return false;
    return plan.launcher.kind == Launcher::Kind::slurm || choose_tasks(plan);
}

std::string report_of(const Contact& contact, std::string_view host) {
    return fmt::format("{}{} {} {} {} {}\n", report_mark, contact.address, contact.port, contact.secret, host,
                       launch::host_name());
}

Step::Step(std::vector<Host> hosts, const Launcher& launcher, Handlers handlers)
    : hosts_(std::move(hosts)), handlers_(std::move(handlers)) {
    for (Host& host : hosts_) awaited_[host.name] = &host;
    Pipe errors = open_pipe();
    if (launcher.kind == Launcher::Kind::slurm)
        start_srun(launcher, errors.write_end.get());
    else
        start_tasks(launcher.batch_job, errors.write_end.get());
    diagnostics_.emplace(std::move(errors.read_end), POLLIN, [this] { read_diagnostics(); });
}

void Step::start_srun(const Launcher& launcher, int errors) {
    Pipe down = open_pipe();
    Pipe up = open_pipe();
    Command command = srun_command(launcher, hosts_, host_file_);
    command.streams = {down.read_end.get(), up.write_end.get(), errors};
    command.detached = true;
    commands_[start_process(command)] = "";
    lifeline_ = std::move(down.write_end);
    listen_to(std::move(up.read_end));
}

// The agents look our name up for themselves, as it may stand for a loopback address here.
void Step::start_tasks(const BatchJob& job, int errors) {
    const std::string own_name = own_name_in(job);
    const std::string source = source_of_secret(job);
    const std::string secret =
        source == secret_on_input ? draw_secret() : std::string(launch::variable(source.c_str()));
    port_.emplace(address_of(own_name), secret, [this](Descriptor caller) { listen_to(std::move(caller)); });

    const MemberIndex members(job);
    const std::string line = secret + '\n';
    Command command{.file = job.tool, .environment = Environment::of_this_process().assignments(), .detached = true};
    for (const Host& host : hosts_) {
        const Pipe input = open_pipe();
        if (write(input.write_end.get(), line.data(), line.size()) < 0)
            fail_with_errno(ErrorClass::other, "cannot write to " + job.tool);
        command.arguments =
            task_command(job, *members.find(host.name),
                         {own_executable(), task_agent_flag, own_name, port_->contact().port, host.name, source});
        command.streams = {input.read_end.get(), errors, errors};
        commands_[start_process(command)] = host.name;
    }
}

void Step::listen_to(Descriptor stream) {
    Reporter& reporter = reporters_.emplace_back();
    reporter.stream.emplace(std::move(stream), POLLIN, [this, &reporter] { read_reports(reporter); });
}

void Step::read_reports(Reporter& reporter) {
    std::string& text = reporter.unfinished_line;
    if (!read_some(reporter.stream->descriptor(), text)) return reporter.stream->close();
    const std::size_t whole = text.rfind('\n') + 1;
    const std::string lines = text.substr(0, whole);
    text.erase(0, whole);
    for (const std::string_view line : launch::split(lines, "\r\n")) take_report(line);
}

// Prologs may print other lines, and srun may put a label in front. Slurm knows a host by either of two names.
void Step::take_report(std::string_view line) try {
    if (const std::size_t mark = line.find(no_agent_mark); starting_ && mark != line.npos)
        return refuse(fmt::format("cannot start on host {}", line.substr(mark + no_agent_mark.size())));
    const std::size_t mark = line.find(report_mark);
    if (!starting_ || mark == line.npos) return;
    const std::vector<std::string_view> words = launch::split(line.substr(mark + report_mark.size()), " ");
    if (words.size() < 4) return;
    auto host = awaited_.find(words[3]);
    if (host == awaited_.end()) host = awaited_.find(words.back());
    if (host == awaited_.end())
        fail(ErrorClass::arg, "srun started an agent on {}, which the job does not list; name hosts as Slurm does",
             words[3]);
    host->second->contact = {std::string(words[0]), std::string(words[1]), std::string(words[2])};
    awaited_.erase(host);
    if (!awaited_.empty()) return;
    replace_loopback_addresses(hosts_);
    starting_ = false;
    port_.reset();
    first_words_.clear();
    handlers_.started(std::move(hosts_));
} catch (const Error& error) {
    refuse(error.what());
}

void Step::read_diagnostics() {
    if (!read_some(diagnostics_->descriptor(), first_words_)) diagnostics_->close();
    first_words_.resize(std::min(first_words_.size(), first_words_bytes));
}

std::string Step::explain(const std::string& fault) {
    diagnostics_->serve_if_ready();
    return with_quotation(fault, first_words_);
}

void Step::refuse(const std::string& fault) {
    end();
    handlers_.refused(explain(fault));
}

void Step::child_exited(pid_t child) {
    const auto command = commands_.extract(child);
    if (!command || !starting_) return;  // the branches find out what has become of the agents
    if (!command.mapped().empty()) return refuse("cannot start on host " + command.mapped());
    std::string fault = awaited_.size() > 1 ? "cannot start on hosts" : "cannot start on host";
    auto host = awaited_.begin();
    for (std::size_t named = 0; named < most_hosts_named && host != awaited_.end(); ++named, ++host)
        fault += (named > 0 ? ", " : " ") + host->first;
    if (host != awaited_.end()) fault += fmt::format(" and {} more", awaited_.size() - most_hosts_named);
    refuse(fault);
}

void Step::end() {
    if (std::exchange(ended_, true)) return;
    lifeline_ = {};
    port_.reset();
    if (!host_file_) {  // srun's output stays open, or it would die of SIGPIPE
        for (Reporter& reporter : reporters_) reporter.stream->close();
    }
    impatience_.expire_within(std::exchange(starting_, false) ? 0 : time_to_exit);
}

void Step::signal_commands() {
    if (exited()) return;
    const int signal = std::exchange(terminated_, true) ? SIGKILL : SIGTERM;
    for (const auto& [process, host] : commands_) kill(process, signal);
    impatience_.expire_within(time_to_exit);
}

}  // namespace tern::mpiexec
