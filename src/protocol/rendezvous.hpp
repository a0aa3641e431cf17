// The one way of long and synchronous messages. The sender says that it is ready to send, with the first piece, and
// describes its buffer. The receive that matches has the rest moved in the best way that the route offers:
//
//   - It is clear to send, and the sender streams pieces, so that both cores copy at once.
//   - It gets the data itself, and then says that it is done: at once by RDMA or from memory that it can map, and
//     through the kernel when the stream stalls because the sender computes or is stopped. An Exposure decides that
//     race.
//   - If both buffers are on GPUs of this machine, it maps the sender's and has the device copy.
//   - On a network without RDMA, it gives a ticket for bulk data, which nobody copies.
#pragma once

#include "engine/engine.hpp"

namespace tern {

void install_rendezvous();

// The sender's side. This is a step, for a send that is first in its backlog.
Step announce(Request& send);
void ask_to_cancel(Request& send);
// Makes the buffer of a pending send its owner's alone again. Returns false if the receiver is reading it.
// One that is registered must first be asked back, which ends when it no longer is.
bool is_registered(const Request& send);
void ask_for_buffer_back(Request& send);
bool try_withdraw_buffer(Request& send);
// Completes an announced send that has no exposure. A private copy takes its place.
void hand_over_to_copy(Request& send);

// For a transfer in any phase, whose peer has died.
void forget_rendezvous(Request& transfer);

// The receiver's side, after a match.
void answer_announcement(Request& receive, const Arrival& arrival, std::span<const std::byte> head);
// Completes the send of a message whose head is all of it, without a receive.
void release_send(Peer& sender, Slot send);

}  // namespace tern
