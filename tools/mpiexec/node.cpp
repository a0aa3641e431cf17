#include "mpiexec/node.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <memory>

#include "base/error.hpp"
#include "launch/text.hpp"
#include "mpiexec/job_map.hpp"
#include "mpiexec/locate.hpp"
#include "mpiexec/redirection.hpp"

namespace tern::mpiexec {
namespace {

// Wrapper scripts read these, under the names that Hydra, Open MPI and MVAPICH give them.
void add_rank_variables(Words& variables, int rank, int size, int local_rank, int local_size) {
    const auto add = [&](int value, std::initializer_list<const char*> names) {
        for (const char* name : names) variables.push_back(fmt::format("{}={}", name, value));
    };
    add(rank, {"PMI_RANK", "OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK"});
    add(size, {"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE"});
    add(local_rank,
        {"MPI_LOCALRANKID", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_NODE_RANK", "MV2_COMM_WORLD_LOCAL_RANK"});
    add(local_size, {"MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE"});
}

}  // namespace

Node::Node(const Plan& plan, Descriptor input, Wiring wiring)
    : plan_(plan),
      wiring_(std::move(wiring)),
      placement_(launch::Placement::parse(plan.mapping, plan.size).value()),
      size_(placement_.ranks_on(plan.here.machine)),
      memory_(launch::create_node_memory()),
      input_(std::move(input)),
      shares_(share_processors(plan.binding, placement_, plan.here.machine)) {
    check_file_limit();
    const int sharing_the_cores = plan.launcher.kind == Launcher::Kind::fork ? plan.size : size_;
    launch::CpuSet used = shares_.empty() ? launch::CpuSet::of_this_thread() : launch::CpuSet();
    for (const Share& share : shares_) used.add(share.processors);
    crowded_ = sharing_the_cores + plan.other_ranks_here > launch::usable_cores(used);
    show_bindings();

    launch::Listener listener = launch::listen_locally(launch::mpiexec_socket_prefix);
    socket_name_ = listener.name;
    listener_.emplace(std::move(listener.socket), POLLIN, [this] { accept(); });
}

void Node::check_file_limit() const {
    const rlim_t files_per_rank = plan_.tolerates_failures() ? 4 : 3;  // two pipes, a socket and one for news
    constexpr rlim_t other_files = 32;
    const rlim_t needed = files_per_rank * size_ + other_files;
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    if (needed > limit.rlim_cur)
        fail(ErrorClass::other, "{} ranks need {} open files, but the hard limit (ulimit -Hn) is {}", size_, needed,
             limit.rlim_cur);
}

std::string Node::name_of_rank(int number) const {
    return fmt::format("{}rank {}{}", plan_.parent_port.empty() ? "" : "spawned ", number, plan_.whereabouts());
}

void Node::show_bindings() {
    const auto say = [this](Message::Kind kind, std::string text) {
        superior_of(0).tell({kind, Message::own_words, std::move(text)});
    };
    if (plan_.binding.display)
        say(Message::Kind::output,
            describe_machine(plan_, placement_, plan_.here.machine,
                             plan_.here.name.empty() ? launch::host_name() : plan_.here.name, shares_));
    for (int index = 0; plan_.binding.report && index < size_; ++index)
        say(Message::Kind::error_output,
            fmt::format("mpiexec: {} is {}\n", name_of_rank(placement_.rank_at({plan_.here.machine, index})),
                        shares_.empty() ? "not bound" : "bound to processors " + shares_[index].text));
}

Command Node::command_for(const Program& program) const {
    if (access(program.directory.c_str(), X_OK) != 0)
        fail_with_errno(ErrorClass::spawn, "cannot enter the directory " + program.directory);
    Environment environment = Environment::of_this_process();
    environment.assign(plan_.variables);
    environment.assign(program.variables);
    // What an enclosing launcher said about its job does not hold for ours.
    environment.remove_starting_with({"PMI_", "PMIX_", "OMPI_COMM_WORLD_", "MV2_COMM_WORLD_", "MPI_LOCAL"});
    environment.set(launch::mpiexec_socket_variable, socket_name_);
    if (!same_file(environment.get("PWD"), program.directory)) environment.set("PWD", program.directory);

    Command command{.file = locate(program, environment.get("PATH"), plan_.launch_directory),
                    .arguments = program.command,
                    .directory = program.directory};
    redirect_to_tern(command, environment);
    command.environment = environment.assignments();
    return command;
}

Superior Node::superior_of(int local_index) {
    return wiring_([this, local_index](const Message& answer) { ranks_[local_index].answer(answer); });
}

void Node::start_next_rank() {
    if (prepared_ < size_ && !plan_.adopts_parent) {
        const int app_number = plan_.app_number_of(placement_.rank_at({plan_.here.machine, prepared_++}));
        if (!commands_.contains(app_number)) commands_[app_number] = command_for(plan_.programs[app_number]);
        return;
    }
    const int index = static_cast<int>(ranks_.size());
    const int number = placement_.rank_at({plan_.here.machine, index});
    const std::string name = name_of_rank(number);
    const Superior superior = superior_of(index);
    Descriptor input =
        number == plan_.input_rank ? std::move(input_) : Descriptor(open("/dev/null", O_RDONLY | O_CLOEXEC));
    if (plan_.adopts_parent)
        return ranks_.emplace_back(plan_, number, name, superior).adopt({std::move(input), getppid()});

    Command command = commands_.at(plan_.app_number_of(number));
    add_rank_variables(command.environment, number, plan_.size, index, size_);
    command.streams[STDIN_FILENO] = input.get();
    if (!shares_.empty()) command.processors = &shares_[index].processors;
    ranks_.emplace_back(plan_, number, name, superior).start(std::move(command));
}

void Node::spread_losses() {
    for (Rank& rank : ranks_) rank.send_news();
}

// Takes all who wait, since a turn of the event loop costs time for every rank.
void Node::accept() {
    strangers_.remove_if([](const Stranger& stranger) { return !stranger.socket->is_open(); });
    do {
        std::optional<launch::Caller> caller = launch::accept_caller(listener_->descriptor());
        if (!caller) return;
        Stranger& stranger = strangers_.emplace_back();
        stranger.process = caller->process;
        stranger.socket.emplace(std::move(caller->socket), POLLIN, [this, &stranger] { hear(stranger); });
        stranger.socket->serve_if_ready();
    } while (listener_->is_ready());
}

void Node::hear(Stranger& stranger) {
    constexpr std::size_t longest_request = 64 << 10;
    if (!read_some(stranger.socket->descriptor(), stranger.received) || stranger.received.size() > longest_request)
        return stranger.socket->close();
    const std::optional<launch::PmiLine> request = launch::PmiLine::take_from(stranger.received);
    if (!request) return;

    Descriptor socket = stranger.socket->release();
    if ((*request)["cmd"] == "join")
        admit({std::move(socket), stranger.process}, launch::to_number((*request)["rank"]).value_or(-1));
    else if ((*request)["cmd"] == "get" && is_service_name(key_in(*request)))
        look_up_name(std::move(socket), key_in(*request));
}

void Node::look_up_name(Descriptor socket, const std::string& key) {
    const auto reply = [asker = std::make_shared<Descriptor>(std::move(socket))](const Message& value) {
        launch::send_all(asker->get(), get_result(value) + '\n');
    };
    wiring_(reply).tell({.kind = Message::Kind::get, .key = key});
}

void Node::admit(launch::Caller caller, int number) {
    if (number < 0 || number >= plan_.size) return;
    const auto [machine, index] = placement_.seat_of(number);
    if (machine != plan_.here.machine || index >= std::ssize(ranks_)) return;

    if (ranks_[index].is_forfeited()) {
        if (caller.process != 0) kill(caller.process, SIGKILL);
        return;
    }
    if (ranks_[index].taken()) {
        launch::send_all(caller.socket.get(), "cmd=taken\n");
        return;
    }
    const std::string key = launch::to_hex({reinterpret_cast<const char*>(&plan_.key), sizeof plan_.key});
    std::string locations;
    for (const Share& share : shares_) locations += fmt::format("{}.{},", share.location.socket, share.location.cache);
    const std::string welcome = fmt::format(
        "cmd=joined version={} id={} key={} size={} appnum={} universe={} crowded={:d} mapping={} locations={} "
        "parent={} supervisor={}",
        TERN_VERSION, plan_.id, key, plan_.size, plan_.app_number_of(number), plan_.universe_size, crowded_,
        plan_.mapping, locations, launch::to_hex(plan_.parent_port), plan_.supervisor);
    ranks_[index].admit(std::move(caller), welcome, memory_.get());
}

}  // namespace tern::mpiexec
