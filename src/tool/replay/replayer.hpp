// mpiexec --replay: tells this rank's calls how they ended in the record, and steers its transfers as they start.
// A receive from any source is narrowed to the source that it matched. A transfer that was cancelled is hidden, so
// that nothing can match it first, and no other may be cancelled.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "engine/observers.hpp"
#include "tool/replay/numbering.hpp"
#include "tool/replay/reader.hpp"

namespace tern::tool::replay {

class Replayer final : public TransferObserver {
public:
    explicit Replayer(std::string_view directory);

    // The next outcome, which is of this kind and value, or else a failed poll if the call may fail. There is none
    // once the record has run out, as that of a killed job does, or after a death or a revocation.
    std::optional<Entry> expect(Kind kind, Value value, bool may_fail = false);
    void expect_cancel() { expect(Kind::cancel, numbers_.latest()); }

    // Ends the job.
    [[noreturn]] void depart(std::string_view difference) const;

    void require_source(const Context& context, int source) const;
    void require_tag(int source, int tag, int recorded_tag) const;

private:
    struct Match {
        int source;
        int tag;
    };

    void sending(Request& send) override;
    void receiving(Request& receive) override;
    void matched(Request& receive, const Arrival& message) override;
    void cancelling(const Request& request, bool& is_refused) override;

    void narrow(Request& receive, Match match);

    Reader file_;
    Numbering numbers_;
    std::unordered_map<Value, Match> matches_;  // until they recur
    std::unordered_set<Value> cancelled_;
    Value outcomes_ = 0;
    bool has_run_out_ = false;
};

}  // namespace tern::tool::replay
