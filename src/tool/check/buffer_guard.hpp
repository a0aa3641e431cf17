// Watches the buffers of one operation while it is pending: what MPI writes may not overlap the buffer of any pending
// operation, and the program must leave the data as it is.
#pragma once

#include <map>

#include "datatype/buffer.hpp"
#include "datatype/cursor.hpp"
#include "tool/check/findings.hpp"

namespace tern::tool {

// What MPI does with a buffer.
enum class Use { read, write };

class BufferGuard {
public:
    // The words tell more of the operation, as in "sending 8 bytes to ...", or are empty.
    explicit BufferGuard(std::function<std::string()> words = {}, const CallSite& site = CallSite::current())
        : words_(std::move(words)), site_(site) {}
    ~BufferGuard() { forget(); }
    BufferGuard(const BufferGuard&) = delete;
    BufferGuard& operator=(const BufferGuard&) = delete;

    void claim(const Buffer& buffer, Use use);
    // From now on its data must stay as it is.
    void freeze(const Buffer& buffer);

    // The operation is over. The second does not look at the data.
    void release();
    void forget();

    const CallSite& site() const { return site_; }
    std::string description() const;

private:
    // Runs are sorted by the power of two above their size, which bounds the search for those that reach an address.
    struct Claim {
        std::uintptr_t end;
        const BufferGuard* guard;
    };
    using Claims = std::multimap<std::pair<int, std::uintptr_t>, Claim>;

    struct Frozen {
        Buffer buffer;
        Ref<Datatype> type;
        std::size_t hash;
    };

    static Claims& claims_of(Use use);
    static const BufferGuard* find_claimant(const Claims& claims, std::uintptr_t begin, std::uintptr_t end);

    std::function<std::string()> words_;
    CallSite site_;
    std::vector<Frozen> frozen_;
    std::vector<std::pair<Use, Claims::iterator>> claimed_;
};

std::size_t hash_of_data(const Buffer& buffer);

// Calls `visit` with each Run of the buffer's data, up to `most` of them.
template <class Visit>
void for_each_run(const Buffer& buffer, Count most, Visit visit) {
    if (buffer.count == 0 || buffer.bytes() == 0) return;
    Cursor cursor(*buffer.type);
    for (Count left = buffer.bytes(); left > 0 && most > 0; --most) {
        const Run run = cursor.next(left);
        left -= run.size;
        visit(run);
    }
}

// Of a buffer in more pieces, only the first are checked for overlaps.
inline constexpr Count most_checked_runs = 4096;

}  // namespace tern::tool
