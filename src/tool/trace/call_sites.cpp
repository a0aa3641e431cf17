#include "tool/trace/call_sites.hpp"

#include <unwind.h>

#include "survey/code_place.hpp"

namespace tern::tool {

// survey::find_programs_call() would look up each frame's module again in every call.
CallSites::Site CallSites::find_behind_binding(const CallRecord& call) {
    struct Walk {
        CallSites& sites;
        const CallRecord& call;
        Site site;
        bool has_left_core = false;
    } walk{*this, call, find(call.procedure, call.return_address)};
    const auto visit = [](_Unwind_Context* frame, void* state) {
        auto& [sites, record, site, has_left_core] = *static_cast<Walk*>(state);
        const auto* address = reinterpret_cast<const void*>(_Unwind_GetIP(frame));
        has_left_core |= address == record.return_address;
        if (has_left_core) site = sites.find(record.procedure, address);
        return site.is_inside_mpi ? _URC_NO_REASON : _URC_END_OF_STACK;
    };
    _Unwind_Backtrace(visit, &walk);
    return walk.site;
}

CallSites::Site CallSites::find_or_define(Key key) {
    if (const auto known = all_.find(key); known != all_.end()) return known->second;
    const survey::CodePlace place = survey::CodePlace::of_call(key.second);
    const Site site{static_cast<std::uint32_t>(all_.size()), place.is_inside_mpi()};
    file_.append_with_text(survey::event_log::Kind::site,
                           std::string(key.first) + '\0' + (site.is_inside_mpi ? "" : place.module), site.number,
                           place.offset);
    return all_[key] = site;
}

}  // namespace tern::tool
