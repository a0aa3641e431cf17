#include "kinds/attributes.hpp"

#include "comm/communicator.hpp"
#include "launch/job.hpp"

namespace tern::binding {

Keyval& find_keyval(int number, ObjectKind kind) {
    Keyval* keyval = Keyval::find(number ^ keyval_tag);
    if (number == MPI_KEYVAL_INVALID) fail(ErrorClass::keyval, "the keyval is MPI_KEYVAL_INVALID");
    if (!keyval) fail(ErrorClass::keyval, "the keyval {:#x} is predefined, was freed, or was never made", number);
    if (keyval->kind() != kind) {
        fail(ErrorClass::keyval, "the keyval was made for a {}, not for a {}", name_of(keyval->kind()), name_of(kind));
    }
    return *keyval;
}

void free_keyval(int& number, ObjectKind kind) {
    Keyval& keyval = find_keyval(number, kind);
    // Libraries free a keyval in its own delete callback, which runs once for each object that has the attribute.
    if (keyval.has_handle()) keyval.close_handle();
    number = MPI_KEYVAL_INVALID;
}

// Every communicator has these, since a program that uses sessions has no MPI_COMM_WORLD to ask.
PredefinedAttribute predefined_attribute(Communicator& /*communicator*/, int keyval) {
    static constinit AttributeValue tag_limit, host, io, global_clock, app_number, last_code, universe_size, tolerant;
    const auto answer = [](AttributeValue& value, int number) {
        // Threads may be reading through the address that an earlier call gave out.
        if (!value.integer || value.bits != number) value = {number, true};
        return &value;
    };
    switch (keyval) {
        case MPI_TAG_UB: return answer(tag_limit, INT_MAX);
        case MPI_HOST: return answer(host, MPI_PROC_NULL);
        case MPI_IO: return answer(io, MPI_ANY_SOURCE);
        case MPI_WTIME_IS_GLOBAL: return answer(global_clock, 0);
        case MPI_APPNUM: return answer(app_number, launch::job().app_number);
        case MPI_LASTUSEDCODE: return answer(last_code, MPI_ERR_LASTCODE + added_code_count());
        case MPI_UNIVERSE_SIZE: return answer(universe_size, launch::job().universe_size);
        case MPIX_FT: return answer(tolerant, launch::job().tolerates_failures);
        default: return {};
    }
}

}  // namespace tern::binding
