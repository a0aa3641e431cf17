// Other launchers may leave out their process mapping or get it wrong, and know nothing of namespaces. So each rank
// checks its own place in the mapping, and if any objects, rank 0 asks every rank where it is. The first rank of each
// machine then hands out the memory.
#include "launch/foreign.hpp"

#include <sys/stat.h>

#include <cstdlib>
#include <map>

#include "base/error.hpp"
#include "launch/archive.hpp"
#include "launch/local_socket.hpp"
#include "launch/machine.hpp"
#include "launch/pmi_line.hpp"
#include "launch/text.hpp"

namespace tern::launch {
namespace {

// What rank 0 decides for all.
struct JobFacts {
    std::uint32_t id = 0;
    JobKey key{};
    std::string mapping;  // the launcher's, if it is worth checking

    void serialise(auto& archive) { archive(id, key[0], key[1], mapping); }
};

// What each rank says of itself.
struct Whereabouts {
    std::string machine;
    std::string socket;  // in case it is the first of its machine

    void serialise(auto& archive) { archive(machine, socket); }
};

Whereabouts whereabouts_of(Client& client, int rank) { return decode<Whereabouts>(client.lookup(rank, "location")); }

// Equal for the processes that can reach each other's abstract sockets.
std::string machine_identity() {
    const std::optional<std::string> boot = read_file("/proc/sys/kernel/random/boot_id");
    struct stat network {};
    if (!boot || stat("/proc/self/ns/net", &network) != 0)
        fail_with_errno(ErrorClass::other, "cannot tell from /proc which machine this is");
    return fmt::format("{}{}", *boot, network.st_ino);
}

// Machines must be numbered in the order of their first ranks, with no gaps. For one machine, a survey is the cheaper.
std::string mapping_worth_checking(Client& client, int size) {
    std::string mapping = client.process_mapping(size);
    const std::optional<Placement> placement = Placement::parse(mapping, size);
    if (!placement || placement->machine_count() == 1) return {};
    for (int machine = 0, previous_first = 0; machine < placement->machine_count(); ++machine) {
        if (placement->ranks_on(machine) == 0) return {};
        const int first = placement->rank_at({machine, 0});
        if (first < previous_first) return {};
        previous_first = first;
    }
    return mapping;
}

// Alike on all ranks. Each must be where the first rank of its machine is, and no two first ranks may be in one place,
// which shows when they claim the same name there.
bool placement_holds(Client& client, const Job& job, const Whereabouts& own) {
    const auto [machine, index] = job.placement.seat_of(job.rank);
    const Descriptor claim = index == 0 ? claim_locally(fmt::format("tern-machine-{:08x}", job.id)) : Descriptor();
    const bool objects =
        index == 0 ? !claim : whereabouts_of(client, job.placement.rank_at({machine, 0})).machine != own.machine;
    return !client.find_objector(job, objects);
}

Placement survey(Client& client, const Job& job) {
    if (job.rank == 0) {
        std::map<std::string, int> numbers;
        std::vector<int> machines(job.size);
        for (int rank = 0; rank < job.size; ++rank)
            machines[rank] = numbers.try_emplace(whereabouts_of(client, rank).machine, numbers.size()).first->second;
        client.publish("surveyed", Placement::of(machines).to_string());
    }
    client.fence();
    return Placement::parse(client.lookup(0, "surveyed"), job.size).value();
}

// What each rank tells the first of its machine.
struct Binding {
    CpuSet allowed;
    Location location;
    int index;
};

template <class Value>
std::string_view bytes_of(std::span<Value> values) {
    return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

// The others learn whether their processors together are enough, and where each is.
void hand_out_memory(Membership& membership, const Listener& listener, int local_size) {
    Job& job = membership.job;
    CpuSet allowed = CpuSet::of_this_thread();
    job.locations.assign(local_size, location_of(allowed));
    std::vector<Descriptor> others;
    while (std::ssize(others) + 1 < local_size) {
        std::optional<Caller> caller = accept_caller(listener.socket.get());
        if (!caller) continue;
        std::string received;
        std::vector<Descriptor> unused;
        while (received.size() < sizeof(Binding)) {
            if (!receive_some(caller->socket.get(), received, unused))
                fail(ErrorClass::other, "another rank on {} ended while the job was starting", host_name());
        }
        Binding theirs{};
        received.copy(reinterpret_cast<char*>(&theirs), sizeof theirs);
        allowed.add(theirs.allowed);
        job.locations.at(theirs.index) = theirs.location;
        others.push_back(std::move(caller->socket));
    }

    job.crowded = local_size > usable_cores(allowed);
    membership.node_memory = create_node_memory();
    const std::string answer = fmt::format("{:d}{}", job.crowded, bytes_of(std::span(job.locations)));
    for (const Descriptor& other : others) send_all(other.get(), answer, std::array{membership.node_memory.get()});
}

void fetch_memory(Membership& membership, Placement::Seat seat) {
    Job& job = membership.job;
    const int first_rank = job.placement.rank_at({seat.machine, 0});
    const Descriptor socket = connect_locally(whereabouts_of(*membership.client, first_rank).socket);
    if (!socket) fail_with_errno(ErrorClass::other, fmt::format("cannot reach rank {} on this machine", first_rank));
    const CpuSet allowed = CpuSet::of_this_thread();
    const Binding own{allowed, location_of(allowed), seat.index};
    job.locations.resize(job.placement.ranks_on(seat.machine));
    const std::size_t location_bytes = std::span(job.locations).size_bytes();
    std::string answer;
    std::vector<Descriptor> memory;
    bool is_there = send_all(socket.get(), bytes_of(std::span(&own, 1)));
    while (is_there && answer.size() <= location_bytes) is_there = receive_some(socket.get(), answer, memory);
    if (!is_there || memory.empty())
        fail(ErrorClass::other, "rank {} did not hand over this machine's shared memory", first_rank);
    job.crowded = answer[0] == '1';
    answer.copy(reinterpret_cast<char*>(job.locations.data()), location_bytes, 1);
    membership.node_memory = std::move(memory[0]);
}

void meet_other_ranks(Membership& membership) {
    Client& client = *membership.client;
    Job& job = membership.job;
    const Listener listener = listen_locally("tern-rank-");
    const Whereabouts own{machine_identity(), listener.name};
    client.publish("location", encode(own));
    if (job.rank == 0)
        client.publish("job", encode(JobFacts{random_value<std::uint32_t>(), random_value<JobKey>(),
                                              mapping_worth_checking(client, job.size)}));
    client.fence();

    const auto facts = decode<JobFacts>(client.lookup(0, "job"));
    job.id = facts.id;
    job.key = facts.key;
    if (!facts.mapping.empty()) job.placement = Placement::parse(facts.mapping, job.size).value();
    if (facts.mapping.empty() || !placement_holds(client, job, own)) job.placement = survey(client, job);

    const auto [machine, index] = job.placement.seat_of(job.rank);
    if (index == 0)
        hand_out_memory(membership, listener, job.placement.ranks_on(machine));
    else
        fetch_memory(membership, {machine, index});
}

// The first is what Open MPI's `mpirun --with-ft` sets. Hydra tells its ranks nothing of -disable-auto-cleanup.
void warn_if_tolerance_is_expected() {
    for (const char* name : {"OMPI_MCA_mpi_ft_enable", "MPIR_CVAR_ENABLE_FT"}) {
        if (const std::string_view value = variable(name); !value.empty() && !means_off(value))
            return print_message(fmt::format(
                "tern: warning: {} is set, but this launcher cannot tell Tern of lost ranks, so the job will not "
                "survive one; use Tern's mpiexec --with-ft ulfm",
                name));
    }
}

}  // namespace

std::optional<Membership> join_foreign_launcher() {
    Membership membership;
    if (!variable("PMI_FD").empty())
        membership.client = connect_by_pmi(membership.job);
    else if (!variable("PMIX_NAMESPACE").empty())
        membership.client = connect_by_pmix(membership.job);
    else
        return {};

    // Programs that this rank starts are jobs of one.
    unsetenv("PMI_FD");
    unsetenv("PMIX_NAMESPACE");
    setenv(rank_taken_variable, "1", 1);
    if (membership.job.rank == 0) review_environment(*membership.client);  // the others wait for it as they meet
    if (membership.job.rank == 0) warn_if_tolerance_is_expected();
    meet_other_ranks(membership);
    return membership;
}

void refuse_unknown_launcher() {
    for (const char* name : {"PMI_SIZE", "SLURM_STEP_NUM_TASKS", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE",
                             "MPI_LOCALNRANKS", "PALS_LOCAL_SIZE", "JSM_NAMESPACE_SIZE", "FLUX_JOB_SIZE"}) {
        if (to_number(variable(name)).value_or(1) > 1)
            fail(
                ErrorClass::other,
                "this process is one of several ({}={}), but its launcher offers neither PMIx nor PMI on a descriptor; "
                "use srun --mpi=pmix, srun --mpi=pmi2 or Tern's mpiexec",
                name, variable(name));
    }
    if (!variable("PMI_PORT").empty())
        fail(ErrorClass::other,
             "the launcher offers PMI only on a TCP port; leave out Hydra's -pmi-port, or use Tern's mpiexec");
}

void abort_for_skipped_finalize() {
    abort_job(1, fmt::format("tern: rank {} on {} exited without calling MPI_Finalize", job().rank, host_name()));
}

}  // namespace tern::launch
