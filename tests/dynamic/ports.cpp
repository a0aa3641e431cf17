#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "comm/members.hpp"

namespace test {
namespace {

// Open at rank 0, and known to all.
struct Port {
    Port() {
        if (rank == 0) MPI_Open_port(MPI_INFO_NULL, name);
        MPI_Bcast(name, sizeof name, MPI_CHAR, 0, MPI_COMM_WORLD);
    }
    void close() const {
        if (rank == 0) MPI_Close_port(name);
    }

    char name[MPI_MAX_PORT_NAME]{};
};

TEST(Port, JoinsTwoGroups) {
    NEEDS_RANKS(2);
    const Port port;
    Members sides[2];
    for (int each = 0; each < size; ++each) sides[each % 2].push_back(each);
    Comm side, joined;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &side.handle);
    (rank % 2 == 0 ? MPI_Comm_accept : MPI_Comm_connect)(rank < 2 ? port.name : nullptr, MPI_INFO_NULL, 0, side.handle,
                                                         &joined.handle);
    expect_sides(joined.handle, sides[rank % 2], sides[1 - rank % 2]);
    MPI_Comm_disconnect(&joined.handle);
    port.close();
}

TEST(Port, QueuesClientsAndSkipsThoseThatGaveUp) {
    const Port port;
    const ReturnErrors returning;
    MPI_Comm comm;
    EXPECT_ERROR(MPI_Comm_connect(port.name, Info("timeout", "0").handle, 0, MPI_COMM_WORLD, &comm), MPI_ERR_PORT);
    Members clients{0};
    for (int round = rank == 0 ? size - 1 : 1; round > 0; --round) {
        EXPECT_EQ((rank == 0 ? MPI_Comm_accept : MPI_Comm_connect)(port.name, MPI_INFO_NULL, 0, MPI_COMM_SELF, &comm),
                  MPI_SUCCESS);
        MPI_Allgather(&rank, 1, MPI_INT, &clients.emplace_back(), 1, MPI_INT, comm);
        MPI_Comm_disconnect(&comm);
    }
    std::sort(clients.begin(), clients.end());
    EXPECT_EQ(clients, rank == 0 ? sequence(size) : Members(2, 0));
    port.close();
}

TEST(Port, RefusesClosedAndMalformedNames) {
    const Port port;
    port.close();
    const ReturnErrors returning;
    MPI_Comm comm;
    for (const char* name : {port.name, "", "localhost:27", "tern:zz:1", "tern:00:1"}) {
        EXPECT_ERROR(MPI_Comm_connect(name, MPI_INFO_NULL, size - 1, MPI_COMM_WORLD, &comm), MPI_ERR_PORT);
        EXPECT_ERROR(MPI_Comm_accept(name, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &comm), MPI_ERR_PORT);
        EXPECT_ERROR(MPI_Close_port(name), MPI_ERR_PORT);
    }
}

// Unique on this machine, and the same on all ranks.
std::string unique_name() {
    int process = getpid();
    MPI_Bcast(&process, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return "test service " + std::to_string(process);
}

TEST(Names, LastFromPublishingToUnpublishing) {
    const Port port;
    const std::string service = unique_name();
    const ReturnErrors returning;
    char found[MPI_MAX_PORT_NAME] = "";
    if (rank == 0) {
        EXPECT_EQ(MPI_Publish_name(service.c_str(), MPI_INFO_NULL, port.name), MPI_SUCCESS);
        EXPECT_ERROR(MPI_Publish_name(service.c_str(), MPI_INFO_NULL, port.name), MPI_ERR_SERVICE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Lookup_name(service.c_str(), MPI_INFO_NULL, found);
    EXPECT_STREQ(found, port.name);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) MPI_Unpublish_name(service.c_str(), MPI_INFO_NULL, port.name);
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT_ERROR(MPI_Lookup_name(service.c_str(), MPI_INFO_NULL, found), MPI_ERR_NAME);
    EXPECT_ERROR(MPI_Unpublish_name(service.c_str(), MPI_INFO_NULL, port.name), MPI_ERR_SERVICE);
    port.close();
}

TEST(Join, LeavesTheSocketAsItWas) {
    NEEDS_RANKS(2);
    sockaddr_un address{AF_UNIX, {}};
    unique_name().copy(address.sun_path + 1, sizeof address.sun_path - 1);
    const auto* const name = reinterpret_cast<const sockaddr*>(&address);
    const int own = socket(AF_UNIX, SOCK_STREAM, 0);
    if (rank == 0) {
        EXPECT_EQ(bind(own, name, sizeof address), 0);
        listen(own, 1);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) {
        EXPECT_EQ(connect(own, name, sizeof address), 0);
    }
    if (rank < 2) {
        const int stream = rank == 0 ? accept(own, nullptr, nullptr) : dup(own);
        Comm joined;
        MPI_Comm_join(stream, &joined.handle);
        expect_sides(joined.handle, {rank}, {1 - rank});
        int other = -1;
        EXPECT_EQ(write(stream, &rank, sizeof rank), 4);
        EXPECT_EQ(read(stream, &other, sizeof other), 4);
        EXPECT_EQ(other, 1 - rank);
        close(stream);
    }
    close(own);
}

}  // namespace
}  // namespace test
