// Payloads in which every byte depends on its place and on a seed.
#pragma once

#include "support/test.hpp"

namespace test {

using Bytes = std::vector<unsigned char>;

inline Bytes payload(int length, int seed) {
    Bytes bytes(length);
    unsigned char* data = bytes.data();
    for (int i = 0; i < length; ++i) data[i] = static_cast<unsigned char>(i * 7 + i / 251 + seed * 13);
    return bytes;
}

inline int byte_count(const MPI_Status& status) {
    int count = -1;
    MPI_Get_count(&status, MPI_BYTE, &count);
    return count;
}

inline bool was_cancelled(const MPI_Status& status) {
    int flag = 0;
    MPI_Test_cancelled(&status, &flag);
    return flag != 0;
}

// Around each size at which a message takes another way.
inline const std::vector<int> message_sizes{0,    1,    3,     7,     16,    17,    32,    33,
                                            1024, 1025, 16384, 16385, 24577, 65536, 65537, 300001};

}  // namespace test
