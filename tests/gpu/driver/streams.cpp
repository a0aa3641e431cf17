// Streams and events. Work is done as late as a correct program allows.
#include <map>

#include "driver.hpp"

namespace fake {
namespace {

struct Event {
    Context* context;
    Mark captured;
};

// A handle is a number that is never used again, so a stale one is always found out.
Address last_handle = 0x100;
auto& streams = *new std::map<void*, std::shared_ptr<Stream>>;
auto& events = *new std::map<void*, Event>;
auto& all_streams = *new std::vector<std::weak_ptr<Stream>>;

void* new_handle() { return reinterpret_cast<void*>(last_handle += 0x10); }

std::shared_ptr<Stream> new_stream(bool joins_legacy_stream) {
    auto stream = std::make_shared<Stream>();
    stream->context = &current_context();
    stream->joins_legacy_stream = joins_legacy_stream;
    std::erase_if(all_streams, [](const auto& other) { return other.expired(); });
    all_streams.push_back(stream);
    return stream;
}

std::vector<Mark> ends_of_streams(const Context& context, bool only_blocking) {
    std::vector<Mark> ends;
    for (const auto& weak : all_streams)
        if (const auto stream = weak.lock(); stream && stream->context == &context)
            if (stream->joins_legacy_stream || !only_blocking) ends.push_back(stream->end());
    return ends;
}

Event& event_of(void* handle) {
    require(events.contains(handle), invalid_handle);
    return events.at(handle);
}

Result query(const Mark& mark) {
    if (!mark.stream || mark.stream->done >= mark.operations) return success;
    if (++mark.stream->queries % 3 != 0) return not_ready;
    finish(mark);
    return success;
}

}  // namespace

void Stream::enqueue(std::function<void()> work, std::vector<Mark> after) {
    if (this == context->legacy_stream.get()) {
        tally("legacy_stream_uses").count++;
        for (Mark& end : ends_of_streams(*context, true)) after.push_back(std::move(end));
    } else if (joins_legacy_stream && context->legacy_stream) {
        after.push_back(context->legacy_stream->end());
    }
    pending.push_back({std::move(after), std::move(work)});
}

Stream& stream_of(void* handle) {
    enum : Address { legacy = 1, per_thread = 2 };
    if (reinterpret_cast<Address>(handle) <= legacy) {
        auto& stream = current_context().legacy_stream;
        if (!stream) stream = new_stream(true);
        return *stream;
    }
    require(reinterpret_cast<Address>(handle) != per_thread, not_supported);
    require(streams.contains(handle), invalid_handle);
    return *streams.at(handle);
}

void finish(const Mark& mark) {
    while (mark.stream && mark.stream->done < mark.operations) {
        const Stream::Operation operation = std::move(mark.stream->pending.front());
        for (const Mark& earlier : operation.after) finish(earlier);
        if (operation.work) operation.work();
        mark.stream->pending.pop_front();
        mark.stream->done++;
    }
}

void wait_for_device(const Context& context) {
    tally("device_waits").count++;
    for (const Mark& end : ends_of_streams(context, false)) finish(end);
}

void destroy_streams(Context& context) {
    tally("streams").count -=
        std::erase_if(streams, [&](const auto& entry) { return entry.second->context == &context; });
    tally("events").count -= std::erase_if(events, [&](const auto& entry) { return entry.second.context == &context; });
    context.legacy_stream.reset();
}

EXPORTED Result cuStreamCreate(void** handle, unsigned flags) {
    return call(__func__, Needs::context, [&] {
        constexpr unsigned non_blocking = 1;
        require(flags <= non_blocking);
        streams[*handle = new_handle()] = new_stream(flags != non_blocking);
        tally("streams").count++;
    });
}

EXPORTED Result cuStreamDestroy_v2(void* handle) {
    return call(__func__, Needs::initialization, [&] {
        require(streams.contains(handle), invalid_handle);
        // Its work goes on, so it refers to itself until somebody waits for the device.
        Stream& stream = stream_of(handle);
        if (!stream.pending.empty()) stream.pending.push_back({{stream.end()}, nullptr});
        tally("streams").count -= streams.erase(handle);
    });
}

EXPORTED Result cuStreamQuery(void* handle) {
    return call(__func__, Needs::initialization, [&] { return query(stream_of(handle).end()); });
}

EXPORTED Result cuStreamSynchronize(void* handle) {
    return call(__func__, Needs::initialization, [&] {
        stream_of(handle).enqueue(nullptr);
        finish(stream_of(handle).end());
    });
}

EXPORTED Result cuStreamWaitEvent(void* handle, void* event, unsigned flags) {
    return call(__func__, Needs::initialization, [&] {
        require(flags == 0);
        stream_of(handle).enqueue(nullptr, {event_of(event).captured});
    });
}

EXPORTED Result cuEventCreate(void** handle, unsigned flags) {
    return call(__func__, Needs::context, [&] {
        constexpr unsigned blocking_and_untimed = 3;
        require(flags <= blocking_and_untimed);
        events[*handle = new_handle()] = {&current_context(), {}};
        tally("events").count++;
    });
}

EXPORTED Result cuEventDestroy_v2(void* handle) {
    return call(__func__, Needs::initialization, [&] {
        require(events.erase(handle) == 1, invalid_handle);
        tally("events").count--;
    });
}

EXPORTED Result cuEventRecord(void* handle, void* stream_handle) {
    return call(__func__, Needs::initialization, [&] {
        Stream& stream = stream_of(stream_handle);
        require(event_of(handle).context == stream.context, invalid_handle);
        stream.enqueue(nullptr);
        event_of(handle).captured = stream.end();
    });
}

EXPORTED Result cuEventQuery(void* handle) {
    return call(__func__, Needs::initialization, [&] { return query(event_of(handle).captured); });
}

EXPORTED Result cuEventSynchronize(void* handle) {
    return call(__func__, Needs::initialization, [&] { finish(event_of(handle).captured); });
}

}  // namespace fake
