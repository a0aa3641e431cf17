#include "rma/window.hpp"

#include <algorithm>
#include <cassert>

#include "coll/collective.hpp"
#include "launch/text.hpp"
#include "rma/coverage.hpp"
#include "rma/inspector.hpp"

namespace tern {
namespace {

// A poll costs as much as a few direct accesses, and in a crowded job it yields the core.
constexpr int calls_per_poll = 256;
constexpr int calls_per_poll_when_serving = 16;

// Linux leaves the first page unmapped.
constexpr Aint lowest_address = 4_KiB;

// The standard's hints with their defaults. Tern keeps the promises of the defaults whatever the program asserts.
struct WindowHint {
    const char* key;
    const char* usual;
    const char* choices;  // null for a number
    bool is_list = false;
};

constexpr WindowHint window_hints[] = {
    {"no_locks", "false", "true false"},
    {"accumulate_ordering", "rar,raw,war,waw", "rar raw war waw none", true},
    {"accumulate_ops", "same_op_no_op", "same_op same_op_no_op"},
    {"mpi_accumulate_granularity", "0", nullptr},
    {"same_size", "false", "true false"},
    {"same_disp_unit", "false", "true false"},
};

bool is_legal(const WindowHint& hint, std::string_view value) {
    if (!hint.choices) return launch::to_number<Count>(value).value_or(-1) >= 0;
    const auto choices = launch::split(hint.choices, " ");
    const auto words = launch::split(value, hint.is_list ? "," : "");
    return !words.empty() && std::ranges::all_of(words, [&](auto word) { return std::ranges::count(choices, word); });
}

}  // namespace

Window::Window(ContextId id, Ref<Group> group, Flavor kind)
    : Registered(id, std::move(group)), targets(rank()), flavor(kind) {
    set_error_handler(tern::predefined(PredefinedHandler::errors_are_fatal), ObjectKind::window);
    needs_all_members = true;
}

// A failure may have left epochs open.
Window::~Window() {
    stop_serving(*this);
    for (Request* receive : completes) receive->detach();
    for (const Target& target : targets.known())
        if (target.post) target.post->detach();
}

void Window::fetch_bounds(Target& target) {
    target.bounds = client_to(target).fetch_bounds();
    target.knows_bounds = true;
}

bool Window::reaches(Target& target) {
    if (target.base || &target == &own()) return true;
    if (!target.on_this_machine()) return false;
    if (all_parts.data()) {
        target.base = all_parts.data() + target.part->offset;
    } else {
        const transport::Place place = target.part->memory_place;
        if (place == 0) return false;
        target.view = transport::View::of(place, std::max<Count>(target.bounds.size, 1));
        target.base = target.view->at(place);
    }
    if (!has_failed()) target.mapped_size = reach_of_inline_paths(target.bounds.size);
    return true;
}

LockTable& Window::locks_of(Target& target) {
    require_intact();
    if (!target.locks && target.on_this_machine())
        target.locks = {*transport::object_at<Control>(target.part->control_place), target.bounds.size};
    return target.locks;
}

Client& Window::client_to(Target& target) {
    auto& client = target.client;
    if (!client) {
        client = std::make_unique<Client>(*this, target.rank, target.on_this_machine());
        clients.push_back(client.get());
        all_locked_and_direct_ = false;
    }
    return *client;
}

void Window::check_bounds(const Target& target, const Extent& extent) const {
    const int other = target.rank;
    const Count bytes = extent.count * extent.type->size();
    const std::optional<Run> footprint = footprint_of(extent);
    if (flavor == Flavor::dynamic) {
        const auto end_of_region = [&](Aint at) { return attachments_ ? attachments_->end_of_region(at) : at; };
        if (other == rank() ? is_covered(extent, end_of_region) : footprint.has_value()) return;
        fail(ErrorClass::rma_range,
             "the {} bytes at displacement {:#x} are not all in memory that rank {} has attached", bytes, extent.offset,
             other);
    }
    assert(target.knows_bounds);
    const Bounds& bounds = target.bounds;
    if (footprint && footprint->offset >= 0 && footprint->end() <= bounds.size) {
        if (!bounds.at_bottom || footprint->offset >= lowest_address) return;
        fail(ErrorClass::rma_range, "the window of rank {} has a null base, and no memory lies at address {}", other,
             footprint->offset);
    }
    fail(ErrorClass::rma_range,
         "the data at displacement {} (in units of {} bytes) spans {} bytes, but the window of rank {} has {} bytes",
         extent.offset / bounds.unit, bounds.unit, extent.type->footprint(extent.count).size, other, bounds.size);
}

Segment Window::segment_of(int other) {
    if (flavor == Flavor::dynamic) fail(ErrorClass::rma_flavor, "a dynamic window has no segments");
    if (other == proc_null) {
        const std::span parts = targets.directory.parts();
        const auto first = std::ranges::find_if(
            parts, [&](const Part& part) { return part.bounds.size > 0 && reaches(targets[part.rank]); });
        other = first == parts.end() ? 0 : first->rank;
    }
    if (!targets.directory.find(other))
        return {0, bounds_of(targets.equal_units ? own() : targets[other]).unit, nullptr};
    Target& target = targets[other];
    target.queried = true;
    return reaches(target) ? Segment{target.bounds.size, target.bounds.unit, target.base}
                           : Segment{0, target.bounds.unit, nullptr};
}

Attachments& Window::attachments() {
    if (flavor != Flavor::dynamic) fail(ErrorClass::rma_flavor, "the window is not from MPI_Win_create_dynamic");
    if (!attachments_) attachments_ = std::make_unique<Attachments>();
    return *attachments_;
}

void Window::attach(const void* base, Aint bytes) { attachments().attach(reinterpret_cast<Aint>(base), bytes); }
void Window::detach(const void* base) { attachments().detach(reinterpret_cast<Aint>(base)); }

void Window::make_progress() {
    poll_until([] { return false; });
    calls_until_progress_ = has_failed() ? 0 : serves ? calls_per_poll_when_serving : calls_per_poll;
    require_intact();
}

// MPICH waits for all ranks here, and so does Open MPI unless it has allocated the memory.
void Window::update_hints(const Info* info) {
    note_hints(info);
    if (flavor == Flavor::create || flavor == Flavor::dynamic) coll::barrier(*this).run();
}

void Window::note_hints(const Info* info) {
    if (!info) return;
    memory_kinds_.update(info);
    for (const WindowHint& hint : window_hints) {
        const auto value = info->get(hint.key);
        if (!value || !is_legal(hint, *value)) continue;
        if (!hints_) hints_ = make<Info>();
        hints_->set(hint.key, *value);
    }
}

Ref<Info> Window::describe_hints() const {
    Ref<Info> info = make<Info>();
    for (const WindowHint& hint : window_hints)
        info->set(hint.key, hints_ ? hints_->get(hint.key).value_or(hint.usual) : hint.usual);
    if (flavor == Flavor::shared) info->set("alloc_shared_noncontig", noncontiguous ? "true" : "false");
    memory_kinds_.report(*info, group());
    info->set("tern_allocated_bytes", std::to_string(memory.block.memory().size() + control.block.memory().size()));
    return info;
}

}  // namespace tern
