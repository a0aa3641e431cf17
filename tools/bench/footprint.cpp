#include "footprint.hpp"

#include <cstdio>
#include <cstring>

#include "payload.hpp"

namespace bench {
namespace {

double kibibytes_in(const char* path, const char* field) {
    const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path, "r"), std::fclose);
    char line[256];
    while (file && std::fgets(line, sizeof line, file.get()))
        if (std::strncmp(line, field, std::strlen(field)) == 0) return std::strtod(line + std::strlen(field), nullptr);
    throw std::runtime_error(std::string(path) + " does not give " + field);
}

// Shared pages count once in the whole job.
double resident_kibibytes() {
    MPI_Barrier(MPI_COMM_WORLD);
    return kibibytes_in("/proc/self/smaps_rollup", "Pss:") + kibibytes_in("/proc/self/status", "VmPTE:");
}

void print_for_ranks(const char* name, const char* unit, double own, Printer& printer) {
    std::vector<double> all(rank == 0 ? ranks : 0);
    MPI_Gather(&own, 1, MPI_DOUBLE, all.data(), 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    printer.print({name, 0, unit, all, 1});
}

void talk_to_everyone() {
    constexpr int size = 4096;
    const Blocks data(size, 2);
    for (int distance = 1; distance < ranks; ++distance) {
        data.stamp(0, distance);
        MPI_Sendrecv(data[0], size, MPI_BYTE, (rank + distance) % ranks, 0, data[1], size, MPI_BYTE,
                     (rank + ranks - distance) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        data.check(1, distance);
    }
}

}  // namespace

void print_start_up(double seconds, Printer& printer) { print_for_ranks("start-up", "ms", seconds * 1e3, printer); }

void print_memory(Printer& printer) {
    const double at_start = resident_kibibytes();
    talk_to_everyone();
    const double busy = resident_kibibytes();
    print_for_ranks("memory", "KiB", at_start, printer);
    print_for_ranks("memory-busy", "KiB", busy, printer);
}

Size available_share() {
    MPI_Comm machine = MPI_COMM_NULL;
    int neighbours = 1;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &neighbours);
    MPI_Comm_free(&machine);
    auto share = static_cast<Size>(kibibytes_in("/proc/meminfo", "MemAvailable:") * 1024 / neighbours);
    MPI_Allreduce(MPI_IN_PLACE, &share, 1, MPI_INT64_T, MPI_MIN, MPI_COMM_WORLD);
    return share;
}

}  // namespace bench
