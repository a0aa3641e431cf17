// Buffers whose contents are rewritten and checked, and the count and type that describe any 64-bit size.
#pragma once

#include <climits>
#include <cstdlib>
#include <cstring>

#include "benchmark.hpp"
#include "device.hpp"

namespace bench {

// Blocks of one size, side by side. One byte of each cache line carries the stamp, so all of them have to travel.
// Blocks on a device are stamped and checked through a copy on the host.
class Blocks {
public:
    explicit Blocks(Size size, Size count = 1)
        : size_(size),
          bytes_(static_cast<unsigned char*>(std::aligned_alloc(page, (size * count / page + 1) * page))),
          on_device_(buffers_on_device ? allocate_on_device(size * count) : nullptr, free_on_device) {
        if (!bytes_) throw std::bad_alloc();
        std::memset(bytes_.get(), 0, size * count);
        if (on_device_) copy_with_device(on_device_.get(), bytes_.get(), size * count);
    }

    unsigned char* operator[](Size block) const {
        return (on_device_ ? on_device_.get() : bytes_.get()) + block * size_;
    }

    template <class Item, class Change>
    void write(Size block, Change change) const {
        if (!checks_payloads) return;
        change(reinterpret_cast<Item*>(on_host(block)));
        if (on_device_) copy_with_device((*this)[block], on_host(block), size_);
    }

    template <class Item, class Judge>
    void read(Size block, Judge is_right) const {
        if (!checks_payloads) return;
        if (on_device_) copy_with_device(on_host(block), (*this)[block], size_);
        expect(is_right(reinterpret_cast<const Item*>(on_host(block))));
    }

    void stamp(Size block, std::uint64_t value) const {
        write<unsigned char>(block, [size = size_, value](unsigned char* bytes) {
            for (Size at = size - 1; at >= 0; at -= line) bytes[at] = static_cast<unsigned char>(value);
        });
    }

    void check(Size block, std::uint64_t value) const {
        read<unsigned char>(block, [&](const unsigned char* bytes) {
            unsigned wrong = 0;
            for (Size at = size_ - 1; at >= 0; at -= line) wrong |= bytes[at] ^ static_cast<unsigned char>(value);
            return wrong == 0;
        });
    }

    // The same for blocks of doubles.
    void stamp_numbers(Size block, double value) const {
        write<double>(block, [size = size_, value](double* values) {
            for (Size at = size / 8 - 1; at >= 0; at -= line / 8) values[at] = value;
        });
    }

    void check_numbers(Size block, double value) const {
        read<double>(block, [&](const double* values) {
            bool right = true;
            for (Size at = size_ / 8 - 1; at >= 0; at -= line / 8) right &= values[at] == value;
            return right;
        });
    }

private:
    static constexpr Size line = 64;
    static constexpr Size page = 4096;

    struct Free {
        void operator()(void* memory) const { std::free(memory); }
    };

    unsigned char* on_host(Size block) const { return bytes_.get() + block * size_; }

    Size size_;
    std::unique_ptr<unsigned char, Free> bytes_;
    std::unique_ptr<unsigned char, decltype(&free_on_device)> on_device_;
};

// `count` items of `type` are `size` bytes, and `blocks` times `count` fits an int.
class Extent {
public:
    explicit Extent(Size size, Size blocks = 1) {
        if (size * blocks <= INT_MAX) {
            count = static_cast<int>(size);
            return;
        }
        constexpr int piece = 1 << 20;
        MPI_Datatype types[2] = {MPI_DATATYPE_NULL, MPI_BYTE};
        MPI_Type_contiguous(piece, MPI_BYTE, &types[0]);
        const int lengths[2] = {static_cast<int>(size / piece), static_cast<int>(size % piece)};
        const MPI_Aint displacements[2] = {0, size - size % piece};
        MPI_Type_create_struct(2, lengths, displacements, types, &type);
        MPI_Type_commit(&type);
        MPI_Type_free(&types[0]);
    }
    Extent(const Extent&) = delete;
    Extent& operator=(const Extent&) = delete;
    ~Extent() {
        if (type != MPI_BYTE) MPI_Type_free(&type);
    }

    int count = 1;
    MPI_Datatype type = MPI_BYTE;
};

// Predefined reductions cannot use a derived type, so with the int counts of MPI-3 they end at 16 GiB.
inline int count_of_doubles(Size size) {
    if (size / 8 > INT_MAX)
        throw Refusal("a reduction of " + std::to_string(size) + " bytes has too many numbers for an int");
    return static_cast<int>(size / 8);
}

}  // namespace bench
