#include "comm/recovery/record.hpp"

#include <cstring>

#include "comm/agreement.hpp"
#include "engine/outbox.hpp"
#include "launch/job.hpp"
#include "p2p/trouble.hpp"

namespace tern::recovery {
namespace {

struct Archive {
    std::map<ContextId, Record> records;
    std::multimap<ContextId, std::pair<ProcessId, Notice>> early_reports;  // for agreements not begun here
};

constinit Archive* made_archive = nullptr;

Archive& archive() { return *(made_archive ? made_archive : made_archive = new Archive); }

Record* find_record(ContextId id) {
    const auto found = archive().records.find(id);
    return found == archive().records.end() ? nullptr : &found->second;
}

void post(ProcessId destination, ContextId id, const Notice& notice) {
    send_packet_and_forget(engine.first_shard().peer(destination), make_header(PacketKind::recovery, id),
                           std::as_bytes(std::span(&notice, 1)));
}

}  // namespace

Record::Record(const Context& context)
    : id_(context.id()),
      side_(context.is_inter() && context.remote_size() > 0 && !comes_first(context.group(), context.remote_group())),
      groups_{side_ == 0 ? context.group() : context.remote_group(), side_ == 1           ? context.group()
                                                                     : context.is_inter() ? context.remote_group()
                                                                                          : Group::empty()},
      own_(member_of(this_process())) {}

Record& Record::of(const Context& context) {
    Record& record = archive().records.try_emplace(context.id(), context).first->second;
    while (const auto early = archive().early_reports.extract(context.id()))
        record.agreements_.hear(record.member_of(early.mapped().first), early.mapped().second);
    return record;
}

void Record::handle_packet(Shard& /*shard*/, const transport::Packet& packet) {
    Notice notice{};
    if (packet.payload.size() != sizeof notice) return;
    std::memcpy(&notice, packet.payload.data(), sizeof notice);
    do_soon([id = packet.header.first, sender = packet.sender, notice] { hear(id, sender, notice); },
            {.in_background = true});
}

void Record::hear(ContextId id, ProcessId sender, const Notice& notice) {
    const bool revokes = notice.kind == Notice::Kind::revoke;
    Record* record = find_record(id);
    for (Context* each = Context::all.first(); revokes && !record && each; each = Context::All::after(*each))
        if (each->id() == id) record = &of(*each);
    if (!record) {
        if (notice.kind == Notice::Kind::report) archive().early_reports.emplace(id, std::pair(sender, notice));
        if (!revokes) return;
        post(sender, id, {Notice::Kind::unaware});
        return revoke_here(id);
    }
    if (!revokes && notice.kind != Notice::Kind::unaware) {
        record->agreements_.hear(record->member_of(sender), notice);
        return record->conclude_decided();
    }
    const bool is_news = !record->revocation_.has_begun() && !record->is_closed_;
    record->revocation_.hear(record->member_of(sender), notice);
    if (is_news) revoke_here(id);
}

void Record::note_losses() {
    std::vector<ContextId> ids;
    for (const auto& [id, record] : archive().records) ids.push_back(id);
    for (const ContextId id : ids) {
        Record* record = find_record(id);
        if (!record) continue;
        record->revocation_.note_losses();
        record->agreements_.note_losses();
        record->conclude_decided();
    }
}

void Record::close(ContextId id, Ref<Object> kept) {
    Record* record = made_archive ? find_record(id) : nullptr;
    if (!record || !engine.is_running()) return;
    record->is_closed_ = true;
    record->agree({}, [id, kept = std::move(kept)](const Vote& /*outcome*/) { archive().records.erase(id); });
}

void Record::revoke() {
    if (revocation_.has_begun()) return;
    revocation_.begin();
    revoke_here(id_);
}

void Record::agree(Vote own, Conclusion conclude) {
    own.supervisor_bits[0] = launch::job().supervisor;
    own.supervisor_bits[1] = ~launch::job().supervisor;
    pending_.push_back({agreements_.begin(own), std::move(conclude), {}});
    conclude_decided();
}

// A conclusion may end this record, so they run after all else.
void Record::conclude_decided() {
    std::vector<Pending> ready;
    for (Pending& each : std::exchange(pending_, {})) {
        if (!each.outcome) each.outcome = agreements_.outcome_of(each.agreement);
        const bool is_ready =
            each.outcome && (each.outcome->losses_known <= losses.count() || mixes_supervisors(*each.outcome));
        (is_ready ? ready : pending_).push_back(std::move(each));
    }
    for (const Pending& each : ready) each.conclude(*each.outcome);
}

int Record::size() const { return groups_[0]->size() + groups_[1]->size(); }

void Record::send(int member, const Notice& notice) { post(process_of(member), id_, notice); }

ProcessId Record::process_of(int member) const {
    const int first_size = groups_[0]->size();
    return member < first_size ? (*groups_[0])[member] : (*groups_[1])[member - first_size];
}

int Record::member_of(ProcessId process) const {
    const int rank = groups_[0]->rank_of(process);
    return rank != undefined ? rank : groups_[0]->size() + groups_[1]->rank_of(process);
}

}  // namespace tern::recovery
