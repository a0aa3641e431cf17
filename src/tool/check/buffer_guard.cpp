#include "tool/check/buffer_guard.hpp"

#include <bit>

#include "base/error.hpp"
#include "gpu/memory.hpp"
#include "tool/check/addresses.hpp"

namespace tern::tool {

std::size_t hash_of_data(const Buffer& buffer) {
    const gpu::HostCopy readable(buffer);
    readable.fetch();
    char piece[4_KiB];
    std::size_t hash = 0;
    for (Count offset = 0; offset < buffer.bytes(); offset += sizeof piece) {
        const std::span used(piece, std::min<Count>(sizeof piece, buffer.bytes() - offset));
        readable.buffer().pack(offset, std::as_writable_bytes(used));
        hash = 31 * hash + std::hash<std::string_view>()({used.data(), used.size()});
    }
    return hash;
}

void BufferGuard::claim(const Buffer& buffer, Use use) {
    check_addresses(buffer, site_);
    const BufferGuard* rival = nullptr;
    for_each_run(buffer, most_checked_runs - std::ssize(claimed_), [&](const Run& run) {
        const auto begin = reinterpret_cast<std::uintptr_t>(displace(buffer.address, run.offset));
        const std::uintptr_t end = begin + run.size;
        if (!rival) rival = find_claimant(claims_of(Use::write), begin, end);
        if (!rival && use == Use::write) rival = find_claimant(claims_of(Use::read), begin, end);
        const std::pair<int, std::uintptr_t> key(std::bit_width(end - begin), begin);
        claimed_.emplace_back(use, claims_of(use).emplace(key, Claim{end, this}));
    });
    if (!rival) return;
    report_fault(Fault::overlap, Severity::error, site_, [&] {
        if (rival == this) return std::string("the receive buffer overlaps itself, or another buffer of the call");
        return fmt::format("the buffer overlaps that of a pending operation\n  {}", rival->description());
    });
}

void BufferGuard::freeze(const Buffer& buffer) {
    if (buffer.count > 0) frozen_.push_back({buffer, buffer.type, hash_of_data(buffer)});
}

void BufferGuard::release() {
    for (const Frozen& each : frozen_) {
        if (each.hash == hash_of_data(each.buffer)) continue;
        report_fault(Fault::modification, Severity::error, site_, [&] {
            return "the buffer was modified while the operation was pending" + (words_ ? " (" + words_() + ")" : "");
        });
    }
    forget();
}

void BufferGuard::forget() {
    frozen_.clear();
    for (const auto& [use, claim] : std::exchange(claimed_, {})) claims_of(use).erase(claim);
}

std::string BufferGuard::description() const { return site_.description() + (words_ ? ": " + words_() : ""); }

BufferGuard::Claims& BufferGuard::claims_of(Use use) {
    static auto* const claims = new Claims[2];
    return claims[use == Use::write];
}

const BufferGuard* BufferGuard::find_claimant(const Claims& claims, std::uintptr_t begin, std::uintptr_t end) {
    for (auto first = claims.begin(); first != claims.end(); first = claims.lower_bound({first->first.first + 1, 0})) {
        const int power = first->first.first;
        const auto last = claims.lower_bound({power, end});
        for (auto each = claims.lower_bound({power, begin - std::min(begin, std::uintptr_t{1} << power)}); each != last;
             ++each)
            if (each->second.end > begin) return each->second.guard;
    }
    return nullptr;
}

}  // namespace tern::tool
