#include "io/consensus.hpp"

#include "coll/collective.hpp"

namespace tern {

Task Outcome::share(Context& context, Count value) {
    Count minima[3];
    minima[0] = failure_ ? context.rank() : context.size();
    minima[1] = value;
    minima[2] = ~value;
    const Buffer buffer = Buffer::of(minima, 3, predefined(Predefined::count));
    try {
        co_await coll::allreduce(std::nullopt, buffer, predefined(PredefinedOp::min), context).task();
    } catch (const Error&) {
        throw_if_failed();  // a death must not hide it
        throw;
    }
    lowest = minima[1];
    highest = ~minima[2];
    const int culprit = static_cast<int>(minima[0]);
    if (culprit == context.size()) co_return;

    struct {
        ErrorClass error_class;
        char message[500];
    } report{};
    if (failure_) {
        report.error_class = failure_->error_class();
        std::string_view(failure_->what()).copy(report.message, sizeof report.message - 1);
    }
    co_await coll::bcast(bytes_of(report), culprit, context).task();
    throw_if_failed();
    fail(report.error_class, "{} (on rank {} of the file)", +report.message, culprit);
}

}  // namespace tern
