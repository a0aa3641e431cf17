// The handles of the tool interface MPI_T. They are numbers that are never reused, so a stale one is always an error.
#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "base/error.hpp"

namespace tern::tool {

using HandleId = std::uintptr_t;

// MPI_T_init_thread and MPI_T_finalize nest. The last end frees all handles.
void open_interface();
void close_interface();
void require_interface();

// Never one of the ABIs' predefined values.
HandleId new_handle_id();

template <class T, ErrorClass invalid = ErrorClass::t_invalid_handle>
class Handles {
public:
    using Map = std::map<HandleId, std::shared_ptr<T>>;

    static Map& all() {
        static Map& map = *new Map;
        return map;
    }

    static HandleId add(T object) {
        require_interface();
        return all().emplace(new_handle_id(), std::make_shared<T>(std::move(object))).first->first;
    }

    static const std::shared_ptr<T>& at(HandleId id) {
        require_interface();
        const auto found = all().find(id);
        if (found == all().end()) fail(invalid, "the handle {:#x} is not valid; was it freed, or never set?", id);
        return found->second;
    }

    static void remove(HandleId id) {
        at(id);
        all().erase(id);
    }
};

// These serve any table whose entries have a name.

int count_in(const auto& table) {
    require_interface();
    return static_cast<int>(std::size(table));
}

const auto& entry_in(const auto& table, int index) {
    if (index < 0 || index >= count_in(table))
        fail(ErrorClass::t_invalid_index, "the index {} is not from 0 to {}", index, count_in(table) - 1);
    return table[index];
}

int index_in(const auto& table, std::string_view name) {
    for (int index = 0; index < count_in(table); ++index)
        if (table[index].name == name) return index;
    fail(ErrorClass::t_invalid_name, "nothing of this kind is called \"{}\"", name);
}

}  // namespace tern::tool
