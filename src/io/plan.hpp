// The start of a collective access: each process describes its data to the aggregators that will move it, once.
// Nobody hears from, or keeps anything for, a process with which it exchanges no data.
#pragma once

#include "engine/task.hpp"
#include "io/schedule.hpp"
#include "io/view.hpp"
#include "p2p/context.hpp"

namespace tern {

struct AccessPlan {
    explicit AccessPlan(const Stripes& stripes) : own(stripes), served(stripes) {}

    Schedule own;     // positions are those of the view
    Schedule served;  // as an aggregator
};

// Collective. The `bytes` of the view from `position` on must ascend.
Task exchange_plan(Context& context, Stripes stripes, const View& view, Count position, Count bytes, AccessPlan& plan);

}  // namespace tern
