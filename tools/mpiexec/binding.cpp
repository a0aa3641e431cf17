#include "mpiexec/binding.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "mpiexec/input.hpp"
#include "mpiexec/processor_list.hpp"

namespace tern::mpiexec {
namespace {

// Units of a machine, or what each of its ranks gets.
using Parts = std::vector<Processors>;

long count_units(Processors processors, Unit unit) { return std::ssize(units_in(processors, unit)); }

Processors join_parts(const Parts& adjacent, long first, long count) {
    return {adjacent[first].begin(), adjacent[first + count - 1].end()};
}

// The ranks for each part that make the smallest share as large as it can be.
std::vector<long> apportion(const Parts& parts, long ranks, Unit grain) {
    std::vector<long> sizes, counts(parts.size());
    for (const Processors part : parts) sizes.push_back(count_units(part, grain));
    for (; ranks > 0; --ranks) {
        std::size_t best = 0;
        for (std::size_t part = 1; part < parts.size(); ++part) {
            if (sizes[part] * (counts[best] + 1) > sizes[best] * (counts[part] + 1)) best = part;
        }
        ++counts[best];
    }
    return counts;
}

// The default. A share crosses a boundary only if every rank can have several whole sockets or NUMA nodes.
void divide_evenly(Parts& shares, Processors whole, long ranks, Unit grain, Unit level = Unit::package) {
    if (ranks == 0) return;
    const Parts parts = units_in(whole, level);
    const long count = std::ssize(parts);
    if (level == grain) {
        for (long rank = 0; rank < ranks; ++rank)
            shares.push_back(
                join_parts(parts, rank * count / ranks, (rank + 1) * count / ranks - rank * count / ranks));
    } else if (count >= 2 * ranks) {
        for (long rank = 0; rank < ranks; ++rank)
            shares.push_back(join_parts(parts, rank * count / ranks, count / ranks));
    } else {
        const std::vector<long> counts = apportion(parts, ranks, grain);
        for (long part = 0; part < count; ++part)
            divide_evenly(shares, parts[part], counts[part], grain, level == Unit::package ? Unit::numa_node : grain);
    }
}

// Follows --map-by and --bind-to: each rank goes to a domain, such as a socket, and takes the next free units there.
class Mapper {
public:
    Mapper(const Binding& binding, Processors machine, long ranks)
        : binding_(binding), machine_(machine), ranks_(ranks) {
        unit_ = binding.bind_to != Unit::unsaid ? binding.bind_to : binding.map_by;
        width_ = std::max(binding.bound_units, 1);
        if (binding.cores_per_rank > 0) {
            unit_ = std::min(binding.grain, binding.bind_to == Unit::unsaid ? Unit::core : binding.bind_to);
            if (binding.map_by == Unit::hardware_thread) unit_ = Unit::hardware_thread;
            width_ = binding.cores_per_rank;
        }
        exclusive_ = unit_ <= Unit::core && (binding.cores_per_rank > 0 || binding.bound_units > 0);
        const long needed = ranks * width_;
        if (exclusive_ && needed > count_units(machine, unit_) && needed <= std::ssize(machine))
            unit_ = Unit::hardware_thread;
        units_ = units_in(machine, unit_);
        exclusive_ = exclusive_ && !binding.may_overload;
        if (exclusive_ && needed > std::ssize(units_))
            fail(ErrorClass::arg, "{} ranks with {} cores each need {} cores, but only {} are allowed", ranks, width_,
                 needed, units_.size());
        width_ = std::min(width_, std::ssize(units_));
        choose_domains();
    }

    Parts map() {
        Parts shares;
        for (long rank = 0; rank < ranks_; ++rank) shares.push_back(widen(take_from(next_domain(rank))));
        return shares;
    }

private:
    struct Domain {
        long first_unit;
        long places;  // for ranks that share no unit
        long room;    // for ranks that share no core
        long taken = 0;
    };

    // The indices of the first and the last of `units` that hold any of `processors`.
    static std::pair<long, long> holding(const Parts& units, Processors processors) {
        const auto index_of = [&](const Processor* processor) {
            return std::ranges::upper_bound(units, processor, {}, &Processors::data) - units.begin() - 1;
        };
        return {index_of(&processors.front()), index_of(&processors.back())};
    }

    void make_domains(Unit kind, long step) {
        const Parts parts = units_in(machine_, kind);
        domains_.clear();
        for (long part = 0; part < std::ssize(parts); part += step) {
            const Processors whole = join_parts(parts, part, std::min(step, std::ssize(parts) - part));
            const auto [first, last] = holding(units_, whole);
            const long places = (last - first + 1) / width_;
            domains_.push_back({first, places, unit_ <= Unit::core ? places : count_units(whole, binding_.grain)});
        }
    }

    long room() const {
        return std::transform_reduce(domains_.begin(), domains_.end(), 0L, std::plus(), std::mem_fn(&Domain::room));
    }

    void choose_domains() {
        const Unit kind = binding_.map_by;
        const bool in_order = kind == Unit::unsaid || kind == Unit::machine ||
                              (kind <= Unit::core && binding_.ranks_per_unit == 0 && width_ > binding_.mapped_units);
        if (!in_order) return make_domains(kind, binding_.mapped_units);
        fills_ = true;
        make_domains(Unit::package, 1);
        if (binding_.cores_per_rank == 0 || room() < ranks_) make_domains(Unit::machine, 1);
    }

    Domain& next_domain(long rank) {
        const long count = std::ssize(domains_);
        if (binding_.ranks_per_unit > 0) {
            if (rank / binding_.ranks_per_unit >= count)
                fail(ErrorClass::arg, "{} ranks for each {} make {} here, and not {}", binding_.ranks_per_unit,
                     name_of(binding_.map_by), rank, ranks_);
            return domains_[rank / binding_.ranks_per_unit];
        }
        const long first = fills_ ? 0 : turn_;
        const bool any_room = rank < room();
        for (turn_ = first; any_room && domains_[turn_ % count].taken >= domains_[turn_ % count].room;) ++turn_;
        return domains_[turn_++ % count];
    }

    Processors take_from(Domain& domain) const {
        if (exclusive_ && domain.taken >= domain.places)
            fail(ErrorClass::arg, "a {} has room for {} ranks of {} cores, but --map-by puts more there",
                 name_of(binding_.map_by), domain.places, width_);
        const long first = domain.first_unit + domain.taken++ % std::max(domain.places, 1L) * width_;
        return join_parts(units_, std::min(first, std::ssize(units_) - width_), width_);
    }

    // With PE, a larger unit to bind to is the one that holds the rank's cores.
    Processors widen(Processors share) const {
        if (binding_.bind_to <= Unit::core || binding_.bind_to == unit_) return share;
        const Parts units = units_in(machine_, binding_.bind_to);
        const auto [first, last] = holding(units, share);
        return join_parts(units, first, last - first + 1);
    }

    const Binding& binding_;
    Processors machine_;
    long ranks_;
    Unit unit_;  // a rank gets `width_` of these
    long width_;
    bool exclusive_;  // cores were counted out, so ranks may not share them
    Parts units_;
    std::vector<Domain> domains_;
    bool fills_ = false;  // one domain after the other, and not in turn
    long turn_ = 0;
};

// For --rank-by: the units take turns, in the order of the hardware.
void rank_by(Parts& shares, Unit unit) {
    std::ranges::stable_sort(shares, {}, &Processors::data);
    if (unit <= Unit::core) return;
    std::map<int, int> seen;
    std::multimap<int, Processors> by_turn;
    for (const Processors share : shares) by_turn.emplace(seen[share[0].number_of(unit)]++, share);
    std::ranges::transform(by_turn, shares.begin(), [](const auto& entry) { return entry.second; });
}

Share to_share(Processors processors) {
    Share share{.location = {processors[0].number_of(Unit::package), processors[0].number_of(Unit::l3_cache)}};
    std::vector<int> ids, cores, sockets;
    for (const Processor& processor : processors) {
        share.processors.add(processor.id);
        ids.push_back(processor.id);
        cores.push_back(processor.number_of(Unit::core));
        sockets.push_back(processor.number_of(Unit::package));
    }
    share.text = format_list(ids);
    share.cores = format_list(cores);
    share.sockets = format_list(sockets);
    return share;
}

std::vector<Processor> allowed_processors(const Binding& binding) {
    std::vector<Processor> all = read_topology();
    if (binding.cpu_set.empty()) return all;
    return naming("--cpu-set", [&] { return select_processors(all, binding.cpu_set, binding.grain); });
}

Share listed_share(const Binding& binding, Processors allowed, int rank, int index) {
    const bool from_file = binding.listing == Binding::Listing::by_rank;
    const std::string& list = binding.lists[(from_file ? rank : index) % binding.lists.size()];
    return naming(fmt::format("cannot bind rank {} to {}", rank, list),
                  [&] { return to_share(select_processors(allowed, list, from_file ? binding.grain : Unit::unsaid)); });
}

}  // namespace

std::vector<Share> share_processors(const Binding& binding, const launch::Placement& placement, int machine) {
    const int ranks = placement.ranks_on(machine);
    const bool listed = binding.listing != Binding::Listing::none;
    const bool by_default = binding.bind_to == Unit::unsaid && binding.cores_per_rank == 0 &&
                            (binding.map_by == Unit::unsaid || binding.map_by == Unit::machine);
    const bool unbound = binding.bind_to == Unit::machine || (by_default && ranks == 1);
    // Reading the layout is a good part of the time that a small job takes to start.
    const bool too_many = by_default && !binding.display && ranks > launch::CpuSet::of_this_thread().count();
    if ((unbound || too_many) && !listed && binding.cpu_set.empty()) return {};

    std::vector<Processor> allowed = allowed_processors(binding);
    std::vector<Share> shares;
    if (binding.listing == Binding::Listing::by_id) std::ranges::sort(allowed, {}, &Processor::id);
    for (int index = 0; listed && index < ranks; ++index)
        shares.push_back(binding.listing == Binding::Listing::by_id
                             ? to_share({&allowed[index % allowed.size()], 1})
                             : listed_share(binding, allowed, placement.rank_at({machine, index}), index));
    if (listed) return shares;
    if (unbound || (by_default && ranks > std::ssize(allowed))) {
        if (!binding.cpu_set.empty()) shares.assign(ranks, to_share(allowed));
        return shares;
    }

    Parts parts;
    if (by_default)
        divide_evenly(parts, allowed, ranks,
                      ranks <= count_units(allowed, Unit::core) ? Unit::core : Unit::hardware_thread);
    else
        parts = Mapper(binding, allowed, ranks).map();
    if (binding.rank_by != Unit::unsaid) rank_by(parts, binding.rank_by);
    std::ranges::transform(parts, std::back_inserter(shares), to_share);
    return shares;
}

int count_mapped_units(const Binding& binding) {
    return static_cast<int>(count_units(allowed_processors(binding), binding.map_by));
}

}  // namespace tern::mpiexec
