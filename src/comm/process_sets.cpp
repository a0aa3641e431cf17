#include "comm/process_sets.hpp"

#include <strings.h>

#include "comm/memory_kinds.hpp"
#include "launch/job.hpp"

namespace tern {
namespace {

ThreadLevel wanted_thread_level(const Info* info) {
    const auto text = info ? info->get("thread_level") : std::nullopt;
    if (!text) return ThreadLevel::multiple;
    for (const ThreadLevel level :
         {ThreadLevel::single, ThreadLevel::funneled, ThreadLevel::serialized, ThreadLevel::multiple})
        if (*text == name_of(level)) return level;
    fail(ErrorClass::info_value, "thread_level is \"{}\", which is no name such as MPI_THREAD_MULTIPLE", *text);
}

Ref<Group> existing_process_set(std::string_view name) {
    Ref<Group> group = find_process_set(name);
    if (!group) fail(ErrorClass::arg, "there is no process set \"{}\"; MPI_Session_get_nth_pset lists them", name);
    return group;
}

}  // namespace

Ref<Session> start_session(const Info* info, ErrorHandler& handler) {
    Ref<Session> session = make<Session>(wanted_thread_level(info));
    session->set_error_handler(handler, ObjectKind::session);
    session->send_buffer = make<SendBuffer>();
    if (info) session->requested_memory_kinds = info->get(memory_kinds_key);
    session->start();
    return session;
}

Ref<Info> describe_session(const Session& session) {
    Ref<Info> info = make<Info>();
    info->set("thread_level", name_of(session.thread_level()));
    info->set(memory_kinds_key, supported_memory_kinds(session));
    return info;
}

std::string_view process_set_at(int index) {
    if (index < 0 || index >= std::ssize(process_sets))
        fail(ErrorClass::arg, "n is {}, but there are {} process sets", index, process_sets.size());
    return process_sets[index];
}

Ref<Group> find_process_set(std::string_view name) {
    // The names are URIs, in whose first two parts case does not matter.
    const auto is = [text = std::string(name)](const char* set) { return strcasecmp(text.c_str(), set) == 0; };
    if (is("mpi://WORLD")) return Group::range({launch::job().id, 0}, launch::job().size);
    if (is("mpi://SELF")) return Group::range(this_process(), 1);
    return {};
}

Ref<Info> describe_process_set(std::string_view name) {
    Ref<Info> info = make<Info>();
    info->set("mpi_size", std::to_string(existing_process_set(name)->size()));
    return info;
}

Ref<Group> group_of_process_set(Session& session, std::string_view name) {
    Ref<Group> group = existing_process_set(name);
    group->session = session;
    return group;
}

}  // namespace tern
