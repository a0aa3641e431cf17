// mpiexec --record: writes down the outcomes of this rank's calls, and what became of its transfers.
#pragma once

#include "engine/observers.hpp"
#include "tool/replay/numbering.hpp"
#include "tool/replay/writer.hpp"

namespace tern::tool::replay {

class Recorder final : public TransferObserver {
public:
    explicit Recorder(std::string_view directory) : file(directory, Part::outcomes) {}

    void note_cancel() { file.append(Kind::cancel, numbers_.latest()); }

    Writer file;

private:
    void sending(Request& send) override;
    void receiving(Request& receive) override;
    void matched(Request& receive, const Arrival& message) override;
    void cancelled(const Request& transfer) override;

    Numbering numbers_;
};

}  // namespace tern::tool::replay
