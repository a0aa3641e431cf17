#include "tool/check/findings.hpp"

#include <set>

#include "base/call.hpp"
#include "base/error.hpp"
#include "launch/mpiexec_client.hpp"
#include "survey/report.hpp"

namespace tern::tool {

void announce_finding(Severity severity, std::string_view text) {
    const ErrnoKeeper keeper;
    launch::print_message(fmt::format("tern: check: {}: {}", severity == Severity::error ? "error" : "note", text));
    launch::MpiexecClient* mpiexec = launch::supervising_mpiexec(false);
    if (mpiexec && severity == Severity::error) mpiexec->spoil_status();
}

CallSite CallSite::current() {
    const CallRecord* call = observed_call();
    if (!call) return {};
    // Only a call through another MPI library, such as the Fortran one, needs a walk up the stack.
    static auto& inside_mpi = *new std::map<const void*, bool>;
    const auto [known, fresh] = inside_mpi.try_emplace(call->return_address);
    if (fresh) known->second = survey::CodePlace::of_call(call->return_address).is_inside_mpi();
    return {call->procedure, known->second ? survey::find_programs_call() : call->return_address};
}

std::string CallSite::description() const {
    static auto& names = *new std::map<const void*, std::string>;
    const auto [known, fresh] = names.try_emplace(return_address);
    if (fresh) known->second = survey::printable(survey::name_of(survey::CodePlace::of_call(return_address)));
    return fmt::format("{}, called from {}", procedure, known->second);
}

void report_fault(Fault fault, Severity severity, const CallSite& site, const std::function<std::string()>& explain) {
    static auto& reported = *new std::set<std::tuple<Fault, Severity, const void*>>;
    if (!reported.emplace(fault, severity, site.return_address).second) return;
    announce_finding(severity, fmt::format("rank {}: {}: {}", launch::job().rank, site.description(), explain()));
}

}  // namespace tern::tool
