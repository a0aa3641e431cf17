#include "comm/spawn.hpp"

#include <unistd.h>

#include <cstdio>

#include "comm/ports.hpp"
#include "engine/engine.hpp"
#include "launch/client.hpp"
#include "launch/spawn.hpp"
#include "launch/text.hpp"

namespace tern {
namespace {

// No reference is kept, since that would count as a pending operation.
constinit Slot parent_slot = 0;
constinit ContextId parent_id = 0;

launch::SpawnedProgram program_of(const SpawnCommand& command) {
    if (command.processes < 1) fail(ErrorClass::arg, "maxprocs is {}, but must be at least 1", command.processes);
    const auto hint = [&](std::string_view key) {
        return std::string(command.info ? command.info->get(key).value_or("") : "");
    };
    launch::SpawnedProgram program{command.words, command.processes, hint("wdir"),
                                   hint("path"),  hint("host"),      hint("hostfile")};
    const std::string variables = hint("env");
    for (const std::string_view variable : launch::split(variables, "\n")) program.variables.emplace_back(variable);
    if (const std::string handler = hint("mpi_initial_errhandler"); !handler.empty())
        program.variables.push_back("TERN_INITIAL_ERRHANDLER=" + handler);
    if (const std::string kinds = hint(memory_kinds_key); !kinds.empty())
        program.variables.push_back("TERN_MEMORY_ALLOC_KINDS=" + kinds);
    return program;
}

// A port that is open for a scope, once it has been asked for.
class ParentPort {
public:
    ~ParentPort() {
        if (!name_.empty()) close_port(name_);
    }
    std::string_view open() { return name_ = open_port(); }

private:
    std::string name_;
};

// No handler can have been set yet, and the fatal one would also end the parents, who may recover.
Ref<Communicator> connect_or_exit(Communicator& world) try {
    return connect_to_port(world, 0, launch::parent_port(), nullptr);
} catch (const Error& error) {
    if (!launch::job().tolerates_failures) throw;
    launch::print_message(
        fmt::format("tern: spawned rank {}: MPI_Init: {}, so the process ends", world.rank(), error.what()));
    std::fflush(nullptr);
    _exit(1);
}

}  // namespace

Ref<Communicator> spawn(Communicator& comm, int root, const std::function<std::vector<SpawnCommand>()>& commands) {
    ParentPort port;
    std::uint32_t job = 0;
    const auto launch_children = [&] {
        std::vector<launch::SpawnedProgram> programs;
        for (const SpawnCommand& command : commands()) programs.push_back(program_of(command));
        if (programs.empty()) fail(ErrorClass::arg, "there is no command to start");
        const std::string_view name = port.open();
        const std::vector<std::string> needed = engine.transport().variables_for_spawned_job();
        for (launch::SpawnedProgram& program : programs)
            program.variables.insert(program.variables.begin(), needed.begin(), needed.end());
        job = launch::spawn(programs, name);
        return name;
    };
    Count losses_seen = 0;
    const auto check_children = [&] {
        for (; losses_seen < losses.count(); ++losses_seen)
            if (losses[losses_seen].job == job) throw failure_of(losses[losses_seen]);
    };
    return accept_at_port(comm, root, launch_children, check_children);
}

void connect_to_parent(Communicator& world) {
    if (launch::parent_port().empty()) return;
    const Ref<Communicator> connected = connect_or_exit(world);
    connected->name = "MPI_COMM_PARENT";
    parent_slot = connected->open_handle();
    parent_id = connected->id();
}

Communicator* parent_communicator() {
    Session::require_any();
    Communicator* parent = Communicator::find(parent_slot);
    return parent && parent->id() == parent_id && parent->has_handle() ? parent : nullptr;
}

void publish_port(std::string_view service, std::string_view port) {
    Session::require_any();
    if (!launch::publish_name(service, port))
        fail(ErrorClass::service, "the service \"{}\" is published already", service);
}

void unpublish_port(std::string_view service) {
    Session::require_any();
    if (!launch::unpublish_name(service)) fail(ErrorClass::service, "the service \"{}\" is not published", service);
}

std::string lookup_port(std::string_view service) {
    Session::require_any();
    const std::optional<std::string> port = launch::lookup_name(service);
    if (!port) fail(ErrorClass::name, "the service \"{}\" is not published", service);
    return *port;
}

}  // namespace tern
