#include "kinds/interoperation.hpp"

namespace tern::binding {
namespace {

constexpr int widest_logical = 16;
constexpr char fortran_true[widest_logical] = {1};
constexpr char fortran_false[widest_logical] = {};

void check_logical_size(int size) {
    if (size < 1 || size > widest_logical || !std::has_single_bit(static_cast<unsigned>(size))) {
        fail(ErrorClass::arg, "logical_size is {}, but must be 1, 2, 4, 8 or 16", size);
    }
}

}  // namespace

std::pair<int, int> abi_version() {
#ifdef MPI_ABI_VERSION
    return {MPI_ABI_VERSION, MPI_ABI_SUBVERSION};
#else
    return {-1, -1};
#endif
}

Ref<Info> abi_info() {
    Ref<Info> info = make<Info>();
    info->set("mpi_aint_size", std::to_string(sizeof(MPI_Aint)));
    info->set("mpi_count_size", std::to_string(sizeof(MPI_Count)));
    info->set("mpi_offset_size", std::to_string(sizeof(MPI_Offset)));
    return info;
}

Ref<Info> fortran_info() {
    Ref<Info> info = make<Info>();
    for (const char* type : {"logical", "integer", "real"}) info->set(fmt::format("mpi_{}_size", type), "4");
    info->set("mpi_double_precision_size", "8");
    const auto support = [&](const char* type, std::initializer_list<int> sizes) {
        for (const int size : sizes) info->set(fmt::format("mpi_{}{}_supported", type, size), "true");
    };
    support("logical", {1, 2, 4, 8, 16});
    support("integer", {1, 2, 4, 8, 16});
    support("real", {2, 4, 8, 16});
    support("complex", {4, 8, 16, 32});
    info->set("mpi_double_complex_supported", "true");
    return info;
}

void confirm_fortran_info(const Info& info) {
    const Ref<Info> own = fortran_info();
    for (const auto& [key, value] : own->entries()) {
        if (key.ends_with("_size") && info.get(key).value_or(value) != value) {
            fail(ErrorClass::abi, "{} is {}, but the library was built for {}", key, *info.get(key), value);
        }
    }
}

void get_fortran_booleans(int size, void* true_value, void* false_value) {
    check_logical_size(size);
    std::memcpy(true_value, fortran_true, size);
    std::memcpy(false_value, fortran_false, size);
}

void confirm_fortran_booleans(int size, const void* true_value, const void* false_value) {
    check_logical_size(size);
    if (std::memcmp(true_value, fortran_true, size) != 0 || std::memcmp(false_value, fortran_false, size) != 0) {
        fail(ErrorClass::abi, "the library was built for a Fortran in which .true. is 1 and .false. is 0");
    }
}

}  // namespace tern::binding
