// The client of PMI-1, the line protocol of our mpiexec, of Hydra and of `srun --mpi=pmi2`.
#pragma once

#include <vector>

#include "launch/client.hpp"
#include "launch/pmi_line.hpp"

namespace tern::launch {

class PmiClient : public Client {
public:
    PmiClient(Descriptor socket, int rank) : socket_(std::move(socket)), rank_(rank) {}

    void publish(std::string_view name, std::string_view value) override;
    void fence() override;
    std::optional<std::string> find(int rank, std::string_view name) override;

protected:
    // Sends one line. Says whether the launcher was still there.
    bool tell(std::string_view request) const;
    // Gives nothing if the launcher has gone.
    std::optional<PmiLine> try_asking(std::string_view request);
    PmiLine ask(std::string_view request);
    // Throws unless the answer is the command `expected` and reports success.
    PmiLine ask(std::string_view request, std::string_view expected);
    // Empty if the job's store has no such key.
    std::string get(std::string_view key);

    Descriptor socket_;
    std::string store_name_;
    std::vector<Descriptor> descriptors_;  // that came with the answers

private:
    int gather_objector(const Job& job, const std::string& name, int own) override;

    int rank_;
    std::string received_;
};

}  // namespace tern::launch
