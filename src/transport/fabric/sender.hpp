// Puts packets into frames and posts them.
//
// A packet normally leaves at once in a frame of its own. One that comes late in a burst to one peer waits for
// company, and so does one that the provider cannot take yet. The owner must call flush() soon while any is waiting.
#pragma once

#include "base/system.hpp"
#include "transport/fabric/buffer_pool.hpp"
#include "transport/fabric/faults.hpp"

namespace tern::transport::fabric {

// The frames to a peer that does not read never complete, so one peer gets only a few buffers.
inline constexpr int most_frames_posted_to_peer = 16;

class Sender {
public:
    Sender(Endpoint& endpoint, const Contact& self, Faults& faults);

    // Returns where the payload goes, or null if the window is full or the peer has its share of buffers.
    std::byte* begin_packet(Connection& connection, const Header& header, std::size_t size);
    // Posts the packet or makes it wait. Not for a listed connection, whose frame waits already.
    void end_packet(Connection& connection);

    // Has the next flush() send a header, which acknowledges, even if there are no packets.
    void request_header(Connection& connection);

    // Posts what waits. Tells whether anything left.
    bool flush();
    void end_bursts() { ++epoch_; }

    // These are to be called a few times a second. The first posts kept frames again, at ever longer intervals.
    void repeat_kept(Connection& connection);
    void follow_injections(Connection& connection);

    // For a peer that has ended: discards what is left for it, and all that follows.
    void give_up(Connection& connection);
    // The same for one that is lost. Its posted frames count no more, as they may never complete.
    void lose(Connection& connection);
    // Whether some connection has newly `missed_data`.
    bool take_news_of_loss() { return std::exchange(has_lost_data_, false); }

    void completed(FrameBuffer& buffer);
    void release_spare_buffers();

    bool has_waiting() const { return !waiting_.empty(); }
    // Nothing tells when an injected frame has left, so it counts until forget_injections().
    bool has_posted() const { return posted_ > 0 || has_injected_; }
    void forget_injections() { has_injected_ = false; }

    bool leaving = false;  // said in every header

private:
    FrameBuffer* start_frame(Connection& connection);
    bool continues_burst(Connection& connection);
    bool try_post(Connection& connection);
    bool try_inject(FrameBuffer& buffer);
    bool try_send(FrameBuffer& buffer);
    bool may_inject(const FrameBuffer& buffer) const;
    bool may_post_to(const Connection& connection) const;
    void discard_waiting(Connection& connection);
    void list(Connection& connection);

    Endpoint& endpoint_;
    Faults& faults_;
    const Contact& self_;
    const std::string introduction_;
    BufferPool<FrameBuffer> pool_;
    List<Connection> waiting_;
    int posted_ = 0;
    std::size_t posted_to_lost_ = 0;
    bool has_injected_ = false;
    bool has_lost_data_ = false;
    std::uint64_t epoch_ = 1;
    Nanoseconds last_post_ = 0;
};

}  // namespace tern::transport::fabric
