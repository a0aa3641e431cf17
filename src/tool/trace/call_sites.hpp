// Numbers the places from which a rank calls each procedure, and defines each in its log the first time.
#pragma once

#include <map>

#include "base/call.hpp"
#include "tool/trace/log_file.hpp"

namespace tern::tool {

class CallSites {
public:
    struct Site {
        std::uint32_t number = 0;
        bool is_inside_mpi = false;  // as in the Fortran binding
    };

    explicit CallSites(LogFile& file) : file_(file) {}

    Site find(const char* procedure, const void* return_address) {
        Recent& recent = recent_[reinterpret_cast<std::uintptr_t>(return_address) / 4 % std::size(recent_)];
        if (recent.key != Key(procedure, return_address)) [[unlikely]]
            recent = {{procedure, return_address}, find_or_define({procedure, return_address})};
        return recent.site;
    }

    // Walks up the stack of the call, which must be under way in this thread.
    Site find_behind_binding(const CallRecord& call);

private:
    using Key = std::pair<const char*, const void*>;
    struct Recent {
        Key key;
        Site site;
    };

    Site find_or_define(Key key);

    LogFile& file_;
    std::map<Key, Site> all_;
    Recent recent_[1024];
};

}  // namespace tern::tool
