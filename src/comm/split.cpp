// MPI_Comm_split. In a small communicator all ranks learn all choices. In a larger one only rank 0 does, and it tells
// each rank its part in a few words, so that no other rank holds more than a list of its own part.
#include <algorithm>
#include <array>
#include <variant>

#include "comm/agreement.hpp"
#include "comm/collectives.hpp"
#include "comm/constructors.hpp"
#include "p2p/batch.hpp"
#include "p2p/lattice.hpp"

namespace tern {
namespace {

// Up to here all choices together are under 1 KiB, and one collective does the work of two.
constexpr int largest_small_split = 32;

// A part takes the id of its first member in the parent.
struct Choice {
    ContextId id;
    Color color;
    std::int64_t key;
};

// The members of `group` that chose the color, by key.
Ref<Group> part_of(const Group& group, std::span<const Choice> choices, Color color) {
    std::vector<ProcessId> members;  // at first with their ranks in the group
    members.reserve(group.size());
    for (int rank = 0; rank < group.size(); ++rank)
        if (choices[rank].color == color) members.push_back({.rank = rank});
    std::ranges::sort(members, {}, [&](ProcessId each) { return std::pair(choices[each.rank].key, each.rank); });
    for (ProcessId& each : members) each = group[each.rank];
    return Group::of(std::move(members));
}

ContextId id_of_part(std::span<const Choice> choices, Color color) {
    return std::find_if(choices.begin(), choices.end(), [&](const Choice& each) { return each.color == color; })->id;
}

Ref<Communicator> split_small(Communicator& comm, const Choice& own) {
    Choice room[largest_small_split];
    coll::allgather(bytes_of(own), bytes_of(room[0]), comm).run();
    const std::span<const Choice> choices(room, comm.size());
    if (own.color == no_color) return {};
    return comm.derive(id_of_part(choices, own.color), part_of(comm.group(), choices, own.color));
}

Ref<Communicator> split_both_sides(Communicator& comm, const Choice& own) {
    const Group& local = comm.group();
    const Group& remote = comm.remote_group();
    const bool local_first = comes_first(local, remote);
    const Ref<Context> everyone =
        make<Context>(agree_on_id(comm), local_first ? group_union(local, remote) : group_union(remote, local));
    everyone->serve(comm);
    const std::vector<Choice> choices = gather_all(*everyone, own);
    if (own.color == no_color) return {};
    const std::span all(choices);
    Ref<Group> remote_part = part_of(remote, all.subspan(local_first ? local.size() : 0), own.color);
    if (remote_part->size() == 0) return {};
    return comm.derive(id_of_part(all, own.color),
                       part_of(local, all.subspan(local_first ? 0 : remote.size()), own.color), std::move(remote_part));
}

// A part whose ranks in the parent form a lattice.
struct RegularPart {
    int first;
    std::array<Lattice::Axis, 4> axes;
};

// The members of any other part collect their list along a binary tree. A subtree is a stretch of the list: its top,
// then the first child's subtree, then the second's.
struct TreePlace {
    int first_child_size() const { return subtree_size / 2; }

    int index;
    int subtree_size;
    int parent;
    std::array<int, 2> children;
};

// What rank 0 tells a rank. The size is zero for one that chose no color.
struct Assignment {
    ContextId id = 0;
    int size = 0;
    std::variant<RegularPart, TreePlace> members;
};
static_assert(std::is_trivially_copyable_v<Assignment>);

void assign_tree(std::span<const int> subtree, int index, int parent, std::span<Assignment> assignments) {
    if (subtree.empty()) return;
    TreePlace place{index, static_cast<int>(subtree.size()), parent, {}};
    const auto first = subtree.subspan(1, place.first_child_size()), second = subtree.subspan(1 + first.size());
    place.children = {first.empty() ? proc_null : first[0], second.empty() ? proc_null : second[0]};
    assignments[subtree[0]].members = place;
    assign_tree(first, index + 1, subtree[0], assignments);
    assign_tree(second, index + 1 + place.first_child_size(), subtree[0], assignments);
}

void assign_part(std::span<const int> ranks, ContextId id, std::span<Assignment> assignments) {
    const std::optional<Lattice> lattice = Lattice::find(ranks);
    RegularPart part{ranks[0], {}};
    const bool regular = lattice && lattice->axes().size() <= part.axes.size();
    if (regular) std::copy(lattice->axes().begin(), lattice->axes().end(), part.axes.begin());
    for (const int rank : ranks) assignments[rank] = {id, static_cast<int>(ranks.size()), part};
    if (!regular) assign_tree(ranks, 0, proc_null, assignments);
}

std::vector<Assignment> assign_parts(std::span<const Choice> choices) {
    std::vector<int> ranks(choices.size());
    std::iota(ranks.begin(), ranks.end(), 0);
    std::erase_if(ranks, [&](int rank) { return choices[rank].color == no_color; });
    std::sort(ranks.begin(), ranks.end(), [&](int a, int b) {
        return std::tie(choices[a].color, choices[a].key, a) < std::tie(choices[b].color, choices[b].key, b);
    });
    std::vector<Assignment> assignments(choices.size());
    for (auto part = ranks.begin(); part != ranks.end();) {
        const auto end =
            std::find_if(part, ranks.end(), [&](int rank) { return choices[rank].color != choices[*part].color; });
        assign_part({part, end}, choices[*std::min_element(part, end)].id, assignments);
        part = end;
    }
    return assignments;
}

Assignment get_assignment(Communicator& comm, const Choice& own) {
    std::vector<Choice> choices(comm.rank() == 0 ? comm.size() : 1);
    coll::gather(bytes_of(own), bytes_of(choices[0]), 0, comm).run();
    const std::vector<Assignment> assignments = comm.rank() == 0 ? assign_parts(choices) : std::vector<Assignment>(1);
    Assignment assignment;
    coll::scatter(bytes_of(assignments[0]), bytes_of(assignment), 0, comm).run();
    return assignment;
}

std::vector<int> collect_ranks(Communicator& comm, const Label& label, int size, const TreePlace& place) {
    std::vector<int> ranks(size);
    const auto stretch = [&](int first, int count) {
        return Buffer::of_bytes(ranks.data() + first, count * Count{sizeof(int)});
    };
    const int first_size = place.first_child_size();
    ranks[place.index] = comm.rank();
    Batch batch(comm, label);
    batch.receive(stretch(place.index + 1, first_size), place.children[0]);
    batch.receive(stretch(place.index + 1 + first_size, place.subtree_size - 1 - first_size), place.children[1]);
    batch.wait();
    batch.send(stretch(place.index, place.subtree_size), place.parent);
    batch.wait();
    batch.receive(stretch(0, size), place.parent);
    batch.wait();
    for (const int child : place.children) batch.send(stretch(0, size), child);
    batch.wait();
    return ranks;
}

Ref<Communicator> split_large(Communicator& comm, const Choice& own) {
    const Label label = next_local_label(comm);
    const auto [id, size, members] = get_assignment(comm, own);
    if (size == 0) return {};
    if (const auto* part = std::get_if<RegularPart>(&members))
        return comm.derive(id, comm.group().select(std::make_shared<Lattice>(part->first, size, part->axes)));
    return comm.derive(id, include_ranks(comm.group(), collect_ranks(comm, label, size, std::get<TreePlace>(members))));
}

}  // namespace

Ref<Communicator> split(Communicator& comm, int color, int key) {
    if (color < 0 && color != undefined) fail(ErrorClass::arg, "the color {} is negative and not MPI_UNDEFINED", color);
    return split_by_color(comm, color, key);
}

Ref<Communicator> split_by_color(Communicator& comm, Color color, int key) {
    const Choice own{new_context_id(), color, key};
    if (comm.is_inter()) return split_both_sides(comm, own);
    return comm.size() <= largest_small_split ? split_small(comm, own) : split_large(comm, own);
}

}  // namespace tern
