// The arguments of MPI_Comm_spawn and MPI_Comm_spawn_multiple. They are read at the root once all processes are in the
// call, so that a mistake in them fails everywhere and leaves nobody waiting.
#pragma once

#include "comm/spawn.hpp"
#include "kinds/errors.hpp"
#include "kinds/values.hpp"

namespace tern::binding {

inline Ref<Communicator> spawn_commands(int count, const char* const* commands, char** const* arguments,
                                        const int* processes, const MPI_Info* infos, int root, Communicator& comm,
                                        int* codes) {
    Count total = 0;  // known only at the root if the call fails
    const auto read_commands = [&] {
        required_array(commands, count, "array_of_commands");
        required_array(processes, count, "array_of_maxprocs");
        required_array(infos, count, "array_of_info");
        std::vector<SpawnCommand> read;
        for (int index = 0; index < count; ++index) {
            read.push_back({{required(commands[index], "command")},
                            processes[index],
                            optional_object<Info>(infos[index], "info")});
            if (arguments != MPI_ARGVS_NULL && arguments[index] != MPI_ARGV_NULL)
                for (char** word = arguments[index]; *word; ++word) read.back().words.emplace_back(*word);
            total += std::max(processes[index], 0);
        }
        return read;
    };
    try {
        Ref<Communicator> children = spawn(comm, root, read_commands);
        if (codes != MPI_ERRCODES_IGNORE) std::fill_n(codes, children->remote_size(), MPI_SUCCESS);
        return children;
    } catch (const Error& error) {
        if (codes != MPI_ERRCODES_IGNORE && error.error_class() == ErrorClass::spawn)
            std::fill_n(codes, total, MPI_ERR_SPAWN);
        throw;
    }
}

}  // namespace tern::binding
