// racer SEED: a program that the seed makes up, in which timing decides as much as it can. The delays differ in each
// run. Each rank prints a digest of all that it saw, and what it sends depends on that.
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { rounds = 24, most_ranks = 8, each_sends = 2, most_messages = most_ranks * each_sends, longest = 12000 };

static int rank, size;
static MPI_Comm comm;
static unsigned common_seed, own_seed, delay_seed;
static uint64_t history;
static uint64_t out[most_messages][longest], in[most_messages][longest];

static int choose(unsigned* seed, int choices) { return rand_r(seed) / 16 % choices; }
static void see(uint64_t value) { history = (history ^ value) * 0x100000001b3 + 1; }

static void dawdle(void) {
    if (choose(&delay_seed, 3) == 0) usleep(choose(&delay_seed, 300));
}

static void see_status(const MPI_Status* status) {
    int count, cancelled;
    MPI_Test_cancelled(status, &cancelled);
    see(cancelled);
    if (cancelled) return;
    MPI_Get_count(status, MPI_UINT64_T, &count);
    see(status->MPI_SOURCE), see(status->MPI_TAG), see(count);
}

// Looks at the requests in one of all the ways, and returns how many that has retired.
static int complete_next(int count, MPI_Request* requests, int left) {
    int index = 0, flag = 0, done = 0, indices[most_messages];
    MPI_Status statuses[most_messages];
    const int way = choose(&own_seed, 10);
    if (way == 0) MPI_Waitany(count, requests, indices, statuses), done = 1;
    if (way == 1) MPI_Testany(count, requests, indices, &done, statuses);
    if (way == 2) MPI_Waitsome(count, requests, &done, indices, statuses);
    if (way == 3) MPI_Testsome(count, requests, &done, indices, statuses);
    if (way == 4) MPI_Testall(count, requests, &flag, statuses);
    if (way == 5 && requests[indices[0] = choose(&own_seed, count)] != MPI_REQUEST_NULL)
        MPI_Test(&requests[indices[0]], &done, statuses);
    if (way == 6) MPI_Request_get_status(requests[choose(&own_seed, count)], &flag, statuses);
    if (way == 7) MPI_Request_get_status_any(count, requests, &index, &flag, statuses);
    if (way == 8) MPI_Request_get_status_some(count, requests, &index, indices, statuses);
    if (way == 9) MPI_Request_get_status_all(count, requests, &flag, statuses);
    see(done), see(flag), see(index);
    for (int i = 0; i < done; ++i) see(indices[i]), see_status(&statuses[i]);
    return way == 4 && flag ? left : done;
}

static void complete_all(int count, MPI_Request* requests) {
    for (int left = count; left > 0;) left -= complete_next(count, requests, left);
}

static void receive_one(uint64_t* buffer, int tag) {
    MPI_Status status;
    MPI_Message message;
    MPI_Request request;
    int found = 0;
    switch (choose(&own_seed, 7)) {
        case 0: MPI_Recv(buffer, longest, MPI_UINT64_T, MPI_ANY_SOURCE, tag, comm, &status); break;
        case 1:
            MPI_Sendrecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, buffer, longest, MPI_UINT64_T, MPI_ANY_SOURCE, tag, comm,
                         &status);
            break;
        case 2:
            MPI_Probe(MPI_ANY_SOURCE, tag, comm, &status);
            MPI_Recv(buffer, longest, MPI_UINT64_T, status.MPI_SOURCE, status.MPI_TAG, comm, &status);
            break;
        case 3:
            for (; !found; see(found)) MPI_Iprobe(choose(&own_seed, size), tag, comm, &found, &status);
            MPI_Recv(buffer, longest, MPI_UINT64_T, status.MPI_SOURCE, tag, comm, &status);
            break;
        case 4:
            MPI_Mprobe(MPI_ANY_SOURCE, tag, comm, &message, &status);
            MPI_Mrecv(buffer, longest, MPI_UINT64_T, &message, &status);
            break;
        case 5:
            for (; !found; see(found)) MPI_Improbe(MPI_ANY_SOURCE, tag, comm, &found, &message, &status);
            MPI_Imrecv(buffer, longest, MPI_UINT64_T, &message, &request);
            MPI_Wait(&request, &status);
            break;
        default:
            MPI_Recv_init(buffer, longest, MPI_UINT64_T, MPI_ANY_SOURCE, tag, comm, &request);
            while (!found) {
                int cancelled;
                MPI_Start(&request);
                dawdle();
                MPI_Cancel(&request);
                MPI_Wait(&request, &status);
                MPI_Test_cancelled(&status, &cancelled);
                see(found = !cancelled);
            }
            MPI_Request_free(&request);
    }
    see_status(&status);
}

// Short and long messages from all to all, of which some are received ahead.
static void exchange(void) {
    const int messages = size * each_sends, tag = choose(&common_seed, 2) ? MPI_ANY_TAG : 5;
    const int ahead = choose(&own_seed, messages + 1);
    MPI_Request sends[most_messages], receives[most_messages];
    for (int i = 0; i < ahead; ++i) MPI_Irecv(in[i], longest, MPI_UINT64_T, MPI_ANY_SOURCE, tag, comm, &receives[i]);
    for (int i = 0; i < messages; ++i) {
        const int lengths[] = {1, 1, 100, 3000, longest};
        out[i][0] = history + i;
        dawdle();
        (choose(&own_seed, 4) ? MPI_Isend : MPI_Issend)(out[i], lengths[choose(&own_seed, 5)], MPI_UINT64_T, i % size,
                                                        tag == 5 ? tag : (int)(history % 7), comm, &sends[i]);
    }
    for (int i = ahead; i < messages; ++i) receive_one(in[i], tag);
    complete_all(ahead, receives);
    complete_all(messages, sends);
    for (int i = 0; i < messages; ++i) see(in[i][0]);
}

// A send and its receive are both cancelled, unless they have met.
static void cancel_both(void) {
    MPI_Request requests[2];
    MPI_Status statuses[2];
    out[0][0] = history, in[0][0] = 0;
    for (int turn = 0; turn < 2; ++turn) {
        dawdle();
        if (turn == rank % 2)
            MPI_Issend(out[0], 1, MPI_UINT64_T, (rank + 1) % size, 9, comm, &requests[0]);
        else
            MPI_Irecv(in[0], 1, MPI_UINT64_T, (rank + size - 1) % size, 9, comm, &requests[1]);
    }
    for (int i = 0; i < 2; ++i) dawdle(), MPI_Cancel(&requests[i]);
    MPI_Waitall(2, requests, statuses);
    see_status(&statuses[0]), see_status(&statuses[1]), see(in[0][0]);
}

static void poll_collective(void) {
    MPI_Request request;
    dawdle();
    out[0][0] = history;
    MPI_Iallreduce(out[0], in[0], 1, MPI_UINT64_T, MPI_BXOR, comm, &request);
    complete_all(1, &request);
    see(in[0][0]);
}

static void poll_partitions(void) {
    MPI_Request requests[2];
    MPI_Psend_init(out[0], 2, 1, MPI_UINT64_T, (rank + 1) % size, 1, comm, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(in[0], 2, 1, MPI_UINT64_T, (rank + size - 1) % size, 1, comm, MPI_INFO_NULL, &requests[1]);
    MPI_Startall(2, requests);
    for (int i = 0; i < 2; ++i) dawdle(), MPI_Pready(i, requests[0]);
    for (int arrived = 0; !arrived; see(arrived)) MPI_Parrived(requests[1], 1, &arrived);
    for (int i = 0; i < 2; ++i) MPI_Wait(&requests[i], MPI_STATUS_IGNORE), MPI_Request_free(&requests[i]);
}

static void poll_window(void) {
    MPI_Win window;
    MPI_Group all;
    MPI_Comm_group(comm, &all);
    MPI_Win_create(in[0], 8, 1, MPI_INFO_NULL, comm, &window);
    MPI_Win_post(all, 0, window);
    MPI_Win_start(all, 0, window);
    dawdle();
    MPI_Win_complete(window);
    for (int over = 0; !over; see(over)) MPI_Win_test(window, &over);
    MPI_Win_free(&window);
    MPI_Group_free(&all);
}

// For longer than the clock is exact in such a loop.
static void spin_on_clock(void) {
    for (const double end = MPI_Wtime() + 5e-4; MPI_Wtime() < end;) see(1);
}

int main(int argc, char** argv) {
    void (*const kinds[])(void) = {exchange,        exchange,        exchange,    cancel_both,  cancel_both,
                                   poll_collective, poll_partitions, poll_window, spin_on_clock};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    common_seed = atoi(argv[1]);
    MPI_Comm_split(MPI_COMM_WORLD, 0, choose(&common_seed, 2) ? rank : -rank, &comm);
    MPI_Comm_rank(comm, &rank);
    own_seed = common_seed + 1000 * rank;
    delay_seed = getpid();
    for (int round = 0; round < rounds; ++round) {
        kinds[choose(&common_seed, sizeof kinds / sizeof *kinds)]();
        MPI_Barrier(comm);
    }
    printf("%d: %llx\n", rank, (unsigned long long)history);
    MPI_Comm_free(&comm);
    return MPI_Finalize();
}
