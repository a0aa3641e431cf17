// Making and freeing windows. If one rank cannot set up its part, the call fails on all.
#include <algorithm>

#include "base/breach.hpp"
#include "coll/collective.hpp"
#include "comm/agreement.hpp"
#include "comm/communicator.hpp"
#include "gpu/memory.hpp"
#include "launch/job.hpp"
#include "rma/failure.hpp"
#include "rma/inspector.hpp"

namespace tern {
namespace {

// The ranks of a shared window share memory even if their messages take the network.
const launch::Placement& placement_for(Flavor flavor) {
    const launch::Job& job = launch::job();
    return flavor == Flavor::shared && job.real_placement ? *job.real_placement : job.placement;
}

void note_attributes(Window& window) {
    const Target& own = window.own();
    window.base_attribute = {reinterpret_cast<Aint>(own.base)};
    window.size_attribute = {own.bounds.size, true};
    window.unit_attribute = {own.bounds.unit, true};
}

// Until the window is made, a revocation of the communicator reaches it: some ranks may never get its id.
template <class SetUp>
Ref<Window> make_window(Communicator& comm, Flavor flavor, Aint size, Aint unit, const Info* info, SetUp set_up) {
    if (size < 0) fail(ErrorClass::size, "the size {} is negative", size);
    if (unit <= 0) fail(ErrorClass::disp, "the displacement unit {} is not positive", unit);
    Ref<Window> window = make<Window>(agree_on_id(comm.as_intra()), comm.group(), flavor);
    window->own().bounds = {size, unit};
    window->threads_share_locks = comm.session().thread_level() == ThreadLevel::multiple;
    window->note_hints(info);
    window->serve(comm);
    if (launch::job().tolerates_failures) watch_latches();
    try {
        set_up(*window);
        // So if any rank succeeds, all know that the others have the window, and can wait for them to leave it.
        if (window->outlives_losses) coll::barrier(*window).run();
        window->require_intact();
    } catch (const Error& error) {
        if (is_failure(error.error_class())) abandon_window(*window);
        throw;
    }
    window->leave_parent();
    note_attributes(*window);
    return window;
}

// This process's part is ready for orders before any other rank has left the call.
void publish_own_part(Window& window) {
    Target& own = window.own();
    Part& part = *window.targets.directory.find(own.rank);
    const Count size = own.bounds.size;
    own.part = &part;
    own.bounds.at_bottom = !own.base && window.flavor == Flavor::create;
    own.mapped_size = reach_of_inline_paths(own.base && !gpu::on_device(own.base) ? size : 0);
    window.control = WindowMemory(sizeof(Control), alignof(Control));
    own.locks = {*reinterpret_cast<Control*>(window.control.address), size};
    const auto place = transport::SharedHeap::place_in_any(own.base, size);
    const bool private_memory =
        window.flavor == Flavor::dynamic || (window.flavor == Flavor::create && !place && size > 0);
    if (window.size() > 1 && (private_memory || window.spans_machines())) start_serving(window);
    const void* address = own.base;
    if (window.flavor == Flavor::dynamic) address = &window.attachments().listing();
    part.bounds = own.bounds;
    part.memory_place = place.value_or(0);
    part.control_place = window.control.place();
    part.address = reinterpret_cast<Aint>(address);
}

// The ranks learn whether one has failed, and whether their bounds are equal, from the maxima of these.
struct Outcome {
    struct Range {
        explicit Range(Count value) : most(value), negated_least(-value) {}
        bool is_single() const { return most == -negated_least; }

        Count most;
        Count negated_least;
    };

    // Zero, or the class in the low half, and in the high one a number that is greatest for the lowest rank.
    Count failure;
    Range size, unit, at_bottom;
    Count ends_at_loss;
};

void agree_on_outcome(Window& window, const std::optional<Error>& error) {
    using Range = Outcome::Range;
    const Bounds& own = window.own().bounds;
    Outcome all{error ? Count{window.size() - window.rank()} << 32 | static_cast<int>(error->error_class()) : 0,
                Range(own.size), Range(own.unit), Range(own.at_bottom), !launch::job().tolerates_failures};
    const Buffer values = Buffer::of(&all, sizeof all / sizeof(Count), predefined(Predefined::count));
    coll::allreduce({}, values, predefined(PredefinedOp::max), window).run();
    if (error) throw Error(*error);
    if (all.failure != 0) {
        fail(ErrorClass{static_cast<int>(all.failure)}, "rank {} could not set up its part of the window",
             window.size() - (all.failure >> 32));
    }
    window.outlives_losses = !all.ends_at_loss;
    window.targets.equal_units = all.unit.is_single();
    window.targets.equal_bounds = all.unit.is_single() && all.size.is_single() && all.at_bottom.is_single();
}

// `allocate` sets the base. It gets the sum of the wishes on this machine, which this returns too.
template <class Allocate>
Wish connect(Window& window, const Wish& own, Allocate allocate) {
    Wish all;
    std::optional<Error> error;
    try {
        all = window.targets.directory.open(window, ranks_on_this_machine(window.group(), placement_for(window.flavor)),
                                            own);
        allocate(all);
        publish_own_part(window);
    } catch (const Error& caught) {
        error = caught;
    }
    agree_on_outcome(window, error);
    return all;
}

void allocate_part(Window& window, Count size, Count alignment) {
    // A part of a page or more gets pages of its own, which then lie near the rank that touches them first.
    using enum WindowMemory::Owner;
    window.memory = WindowMemory(size, std::max(alignment, size >= 4_KiB ? 4_KiB : 1),
                                 window.flavor == Flavor::shared ? all_ranks : this_rank);
    window.own().base = window.memory.address;
}

// Rank 0 has allocated the parts of all, one after the other.
void share_out(Window& window, Count total) {
    Target& own = window.own();
    std::byte* first = own.base;
    if (window.rank() != 0) {
        const transport::Place place = window.targets.directory.parts()[0].memory_place;
        own.view = transport::View::of(place, std::max<Count>(total, 1));
        first = own.view->at(place);
    }
    window.all_parts = std::span(first, total);
    own.base = first + own.part->offset;
    own.mapped_size = reach_of_inline_paths(own.bounds.size);
}

Ref<Window> allocate_parts(Flavor flavor, Aint size, Aint unit, const Info* info, Communicator& comm) {
    const bool apart = flavor == Flavor::allocate || (info && info->get_flag("alloc_shared_noncontig") == true);
    const Wish own{size, wanted_alignment(info), apart};
    return make_window(comm, flavor, size, unit, info, [&](Window& window) {
        const Wish machine = connect(window, own, [&](const Wish& all) {
            require_memory(all.size);
            if (all.noncontiguous) {
                if (size > 0) allocate_part(window, size, own.alignment);
            } else if (window.rank() == 0) {
                allocate_part(window, all.size, all.alignment);
            }
        });
        window.noncontiguous = machine.noncontiguous;
        if (!window.noncontiguous) share_out(window, machine.size);
    });
}

// The program may have sent from, or received into, the parts of other ranks.
void drop_registrations_of_segments(Window& window) {
    if (window.all_parts.data()) {
        if (window.rank() != 0) transport::drop_registrations(window.all_parts);
        return;
    }
    for (const Target& target : window.targets.known())
        if (target.queried && target.view) transport::drop_registrations(std::span(target.base, target.bounds.size));
}

void require_closed_epochs(const Window& window) {
    if (window.exposed) fail(ErrorClass::rma_sync, "the window is exposed by MPI_Win_post; call MPI_Win_wait first");
    window.epoch() == Epoch::start ? require_no_access_epoch(window) : tolerate_access_epoch(window);
    if (window.epoch() == Epoch::fence)
        warn_of_open_fence("MPI_Win_free: no MPI_Win_fence has completed the last accesses");
}

// As a barrier does, but it cannot be mistaken for the barrier of another rank's fence.
void wait_for_all(Window& window) {
    std::byte nothing{};
    coll::allreduce({}, Buffer::of_bytes(&nothing, 1), predefined(PredefinedOp::bor), window).run();
}

}  // namespace

Ref<Window> create_window(void* base, Aint size, Aint unit, const Info* info, Communicator& comm) {
    if (!base && size > 0) tolerate_breach(ErrorClass::base, "the base is null, but the size is {}", size);
    return make_window(comm, Flavor::create, size, unit, info, [&](Window& window) {
        connect(window, {}, [&](const Wish&) { window.own().base = static_cast<std::byte*>(base); });
    });
}

Ref<Window> create_dynamic_window(const Info* info, Communicator& comm) {
    return make_window(comm, Flavor::dynamic, 0, 1, info,
                       [](Window& window) { connect(window, {}, [](const Wish&) {}); });
}

Ref<Window> allocate_window(Aint size, Aint unit, const Info* info, Communicator& comm) {
    return allocate_parts(Flavor::allocate, size, unit, info, comm);
}

Ref<Window> allocate_shared_window(Aint size, Aint unit, const Info* info, Communicator& comm) {
    const std::vector<int> here = ranks_on_this_machine(comm.group(), placement_for(Flavor::shared));
    for (int rank = 0; rank < comm.size(); ++rank) {
        if (rank < std::ssize(here) && here[rank] == rank) continue;
        fail(ErrorClass::rma_shared, "rank {} shares no memory with this one; MPI_Comm_split_type finds those that do",
             rank);
    }
    return allocate_parts(Flavor::shared, size, unit, info, comm);
}

void free_window(Window& window) {
    if (!window.has_failed()) require_closed_epochs(window);
    window.attributes.clear(window.slot());
    const auto unless_failed = [&](auto work) {
        try {
            if (!window.has_failed()) work();
        } catch (const Error& error) {
            if (!is_failure(error.error_class())) throw;
        }
    };
    unless_failed([&] {
        give_up_locks(window);
        throw_if_any(complete_orders(window, Completion::at_target));
    });
    drop_registrations_of_segments(window);
    if (window_inspector) window_inspector->freeing(window);
    if (!window.outlives_losses) unless_failed([&] { wait_for_all(window); });
    window.outlives_losses || window.has_failed() ? leave_window(window) : stop_serving(window);
    window.require_intact();
}

}  // namespace tern
