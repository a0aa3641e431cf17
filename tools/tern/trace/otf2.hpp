// OTF2's errors as exceptions.
#pragma once

#include <otf2/otf2.h>

#include <cstdio>
#include <string>

#include "base/error.hpp"

namespace tern::command::otf2 {

// Some failures, such as that of the last write to a file, reach only the error callback.
inline std::string first_error;

inline void collect_errors() {
    const OTF2_ErrorCallback keep = [](void*, const char*, std::uint64_t, const char*, OTF2_ErrorCode code,
                                       const char* format, va_list values) {
        char text[512];
        std::vsnprintf(text, sizeof text, format, values);
        if (code > OTF2_SUCCESS && first_error.empty())
            first_error = fmt::format("{} ({})", OTF2_Error_GetDescription(code), text);
        return code;
    };
    OTF2_Error_RegisterCallback(keep, nullptr);
}

inline void check(OTF2_ErrorCode code) {
    if (code == OTF2_SUCCESS && first_error.empty()) return;
    fail(ErrorClass::io, "OTF2: {}", first_error.empty() ? OTF2_Error_GetDescription(code) : first_error);
}

template <class Handle>
Handle* checked(Handle* handle) {
    check(handle ? OTF2_SUCCESS : OTF2_ERROR_PROCESSED_WITH_FAULTS);
    return handle;
}

}  // namespace tern::command::otf2
