#include "io/plan.hpp"

#include <deque>
#include <map>

#include "coll/call.hpp"
#include "coll/collective.hpp"
#include "datatype/serial.hpp"
#include "io/consensus.hpp"

namespace tern {
namespace {

using Serialised = std::vector<std::byte>;

// Announces a share, whose layout follows.
struct Heading {
    int aggregator, column;
    Count begin, end;    // positions in that layout
    Count layout_bytes;  // zero ends the headings
};

// A process's data in one column.
struct Draft {
    Count begin = 0, end = 0;  // positions in the view
    LoopSequence pieces;
    Count piece_bytes = 0, description_bytes = 0;
};

Loop part_of(const View& view, Count position, Count bytes) {
    LoopSequence loops;
    loops.append_part(view.layout().tiling(), view.displacement(), position, bytes);
    return loops.finish();
}

// A column's pieces are listed only until their description is as long as `limit`.
std::map<int, Draft> cut_into_columns(const Stripes& stripes, const View& view, Count position, Count end,
                                      Count limit) {
    std::map<int, Draft> drafts;
    while (position < end) {
        const Offset offset = view.offset_at(position);
        const Count most = std::min(stripes.stripe_size, end - position);
        const Count bytes = view.position_at(stripes.end_of_stripe(offset), position, position + most) - position;
        Draft& draft = drafts.try_emplace(stripes.column_of(offset), Draft{.begin = position}).first->second;
        if (draft.description_bytes < limit) {
            const Loop piece = part_of(view, position, bytes);
            draft.pieces.append(piece, 0);
            draft.piece_bytes += bytes;
            draft.description_bytes += std::ssize(serialise(piece));
        }
        draft.end = position += bytes;
    }
    return drafts;
}

// No aggregator knows who will write to it. A synchronous send ends when it has been received, so after the barrier
// all headings have been, and this process can tell itself to listen no more.
Task announce(Ref<Context> context, Label label, std::vector<Heading> headings,
              std::shared_ptr<std::exception_ptr> failure) {
    Heading last{};
    Batch batch(*context, label);
    try {
        for (Heading& heading : headings) {
            if (Request* send =
                    post_send(bytes_of(heading), heading.aggregator, label, *context, Synchrony::synchronous))
                batch.adopt(*send);
        }
        co_await batch;
        co_await coll::barrier(*context).task();
    } catch (...) {
        *failure = std::current_exception();
    }
    batch.send(bytes_of(last), context->rank());
    co_await batch;
}

struct ReceivedShare {
    int rank;
    Heading heading;
    Serialised layout;
};

Share share_of(const ReceivedShare& arrival) {
    const Heading& heading = arrival.heading;
    Ref<Datatype> layout = deserialise(arrival.layout);
    if (layout->typemap().progression != Progression::ascending || layout->true_lower_bound() < 0 ||
        heading.begin < 0 || heading.end > layout->size()) {
        fail(ErrorClass::intern, "rank {} has sent a malformed plan of its access to the file", arrival.rank);
    }
    return {arrival.rank, heading.column, std::move(layout), 0, heading.begin, heading.end};
}

}  // namespace

Task exchange_plan(Context& context, Stripes stripes, const View& view, Count position, Count bytes, AccessPlan& plan) {
    const coll::Geometry& geometry = coll::ContextState::of(context).geometry;
    const Label heading_label{Channel::collective, context.next_collective_tag()};
    std::deque<Serialised> sent;
    std::deque<ReceivedShare> arrivals;
    Batch layouts(context, {Channel::collective, context.next_collective_tag()});

    // A regular layout is short, and goes whole to each aggregator. Of an irregular one each gets its own pieces.
    Serialised& whole = sent.emplace_back(bytes > 0 ? serialise(part_of(view, position, bytes)) : Serialised());
    std::vector<Heading> headings;
    for (auto& [column, draft] : cut_into_columns(stripes, view, position, position + bytes, std::ssize(whole))) {
        const int aggregator = stripes.aggregator_of(column, geometry);
        const bool in_pieces = draft.description_bytes < std::ssize(whole);
        Serialised& layout = in_pieces ? sent.emplace_back(serialise(draft.pieces.finish())) : whole;
        headings.push_back({aggregator, column, in_pieces ? 0 : draft.begin - position,
                            in_pieces ? draft.piece_bytes : draft.end - position, std::ssize(layout)});
        layouts.send(bytes_of(layout), aggregator);
        plan.own.add({aggregator, column, view.layout(), view.displacement(), draft.begin, draft.end});
    }

    const auto failure = std::make_shared<std::exception_ptr>();
    announce(context, heading_label, std::move(headings), failure).detach({.in_background = true});
    Heading heading{};
    for (Batch listener(context, heading_label);;) {
        listener.receive(bytes_of(heading), any_source);
        try {
            co_await listener;
        } catch (const Error&) {
            *failure = std::current_exception();
            break;
        }
        if (heading.layout_bytes == 0) break;
        arrivals.push_back({listener.last_status.source, heading, Serialised(heading.layout_bytes)});
        layouts.receive(bytes_of(arrivals.back().layout), arrivals.back().rank);
    }
    if (!*failure || context.is_troubled()) co_await layouts;  // a death ends them all
    if (*failure) std::rethrow_exception(*failure);
    for (; !arrivals.empty(); arrivals.pop_front()) plan.served.add(share_of(arrivals.front()));
}

}  // namespace tern
