// What starting and stopping the network does to a process, in the sessions model.
// usage: network_lifetime loaded|unloaded    (whether libfabric should be)
#include <dlfcn.h>
#include <mpi.h>
#include <signal.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

namespace {

void expect(bool condition, const char* what) {
    if (condition) return;
    std::fprintf(stderr, "wrong: %s\n", what);
    std::exit(1);
}

std::vector<std::string> surroundings() {
    std::vector<std::string> state;
    for (char** variable = environ; *variable; ++variable)
        if (std::string(*variable).starts_with("FI_") || std::string(*variable).starts_with("IPATH_"))
            state.emplace_back(*variable);
    for (int number = 1; number < 32; ++number) {
        struct sigaction action {};
        sigaction(number, nullptr, &action);
        Dl_info place{};
        dladdr(reinterpret_cast<void*>(action.sa_handler), &place);
        const bool reports_crashes = place.dli_fname && std::strstr(place.dli_fname, "/libmpi");
        state.push_back(std::to_string(reports_crashes ? 0 : reinterpret_cast<std::uintptr_t>(action.sa_handler)));
    }
    return state;
}

// The kernel lists a thread for a moment after it has been joined.
bool network_thread_ends() {
    const auto is_ours = [](const std::filesystem::path& thread) {
        std::string name;
        std::ifstream(thread / "comm") >> name;
        return name.starts_with("tern");
    };
    for (int look = 0; look < 500; ++look, usleep(10'000))
        if (std::ranges::none_of(std::filesystem::directory_iterator("/proc/self/task"), is_ours)) return true;
    return false;
}

// Rank 0 sends and stops at once, long before the last rank looks.
void send_and_stop(int round) {
    constexpr int messages = 60;
    MPI_Session session;
    MPI_Group group;
    MPI_Comm world;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "lifetime", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &world);
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(world, &rank);
    MPI_Comm_size(world, &size);
    if (rank == size - 1) usleep(100'000);
    for (int i = 0; i < messages; ++i) {
        std::vector<int> message(500, rank == 0 ? round + i : -1);
        if (rank == 0) MPI_Send(message.data(), message.size(), MPI_INT, size - 1, 0, world);
        if (rank != size - 1) continue;
        MPI_Recv(message.data(), message.size(), MPI_INT, 0, 0, world, MPI_STATUS_IGNORE);
        expect(message.back() == round + i, "a message");
    }
    MPI_Group_free(&group);
    MPI_Comm_free(&world);
    MPI_Session_finalize(&session);
}

}  // namespace

int main(int /*argc*/, char** argv) {
    const std::vector<std::string> before = surroundings();
    for (int round = 0; round < 3; ++round) {
        send_and_stop(round);
        expect(network_thread_ends(), "the threads that are left");
    }
    expect(surroundings() == before, "the signal handlers and the environment");
    const bool loaded = dlopen("libfabric.so.1", RTLD_LAZY | RTLD_NOLOAD) != nullptr;
    expect(loaded == (argv[1] == std::string("loaded")), "whether libfabric is loaded");
}
