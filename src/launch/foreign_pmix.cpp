// PMIx, as `srun --mpi=pmix` and Open MPI's launcher offer it. Only calls that every version since 2 has are used.
#include <dlfcn.h>
#include <pmix.h>

#include <algorithm>

#include "base/error.hpp"
#include "launch/archive.hpp"
#include "launch/foreign.hpp"
#include "launch/machine.hpp"
#include "launch/text.hpp"

namespace tern::launch {
namespace {

class PmixLibrary {
    // Its plug-ins look for its symbols globally.
    void* handle_ = dlopen("libpmix.so.2", RTLD_NOW | RTLD_GLOBAL);

    template <class Function>
    Function* load(const char* name) const {
        void* function = handle_ ? dlsym(handle_, name) : nullptr;
        if (!function)
            fail(ErrorClass::other, "the launcher speaks PMIx, but its library does not load: {}", dlerror());
        return reinterpret_cast<Function*>(function);
    }

public:
    decltype(PMIx_Init)* init = load<decltype(PMIx_Init)>("PMIx_Init");
    decltype(PMIx_Finalize)* finalize = load<decltype(PMIx_Finalize)>("PMIx_Finalize");
    decltype(PMIx_Abort)* abort = load<decltype(PMIx_Abort)>("PMIx_Abort");
    decltype(PMIx_Put)* put = load<decltype(PMIx_Put)>("PMIx_Put");
    decltype(PMIx_Commit)* commit = load<decltype(PMIx_Commit)>("PMIx_Commit");
    decltype(PMIx_Fence)* fence = load<decltype(PMIx_Fence)>("PMIx_Fence");
    decltype(PMIx_Get)* get = load<decltype(PMIx_Get)>("PMIx_Get");
    decltype(PMIx_Error_string)* error_string = load<decltype(PMIx_Error_string)>("PMIx_Error_string");
};

pmix_info_t pmix_flag(std::string_view key) {
    pmix_info_t info{};
    key.copy(info.key, PMIX_MAX_KEYLEN);
    info.value.type = PMIX_BOOL;
    info.value.data.flag = true;
    return info;
}

class PmixClient : public Client {
public:
    explicit PmixClient(Job& job) {
        check(pmix_.init(&self_, nullptr, 0), "PMIx_Init");
        job.rank = static_cast<int>(self_.rank);
        job.size = number(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE);
        if (job.rank >= job.size) fail(ErrorClass::other, "PMIx gives rank {} in a job of size {}", job.rank, job.size);
        job.app_number = number(self_.rank, PMIX_APPNUM);
        job.universe_size = std::max(job.size, number(PMIX_RANK_WILDCARD, PMIX_UNIV_SIZE));
    }

    void publish(std::string_view name, std::string_view bytes) override {
        pmix_value_t value{.type = PMIX_BYTE_OBJECT};
        value.data.bo = {const_cast<char*>(bytes.data()), bytes.size()};
        check(pmix_.put(PMIX_GLOBAL, key_for(name).c_str(), &value), "PMIx_Put");
    }

    // Without collecting, a server that has seen some of a rank's values would not fetch its later ones.
    void fence() override {
        const pmix_info_t collect = pmix_flag(PMIX_COLLECT_DATA);
        check(pmix_.commit(), "PMIx_Commit");
        check(pmix_.fence(nullptr, 0, &collect, 1), "PMIx_Fence");
    }

    std::optional<std::string> find(int rank, std::string_view name) override {
        const Value value = get(rank, key_for(name).c_str(), {});
        if (!value || value->type != PMIX_BYTE_OBJECT) return {};
        const Owned<char> bytes(value->data.bo.bytes);
        return std::string(bytes.get(), bytes.get() + value->data.bo.size);
    }

    // Slurm gives the mapping. Elsewhere we guess that rank 0's node sets the pattern: blocks or round-robin.
    std::string process_mapping(int size) override {
        if (std::string mapping = job_text(PMIX_ANL_MAP); !mapping.empty()) return mapping;
        const std::string list = job_text(PMIX_LOCAL_PEERS);
        const std::vector<std::string_view> peers = split(list, ",");
        if (peers.empty()) return {};
        if (peers.size() > 1 && peers[1] != "1") return fmt::format("(vector,(0,{},1))", peers[1]);
        return fmt::format("(vector,(0,{},{}))", (size + peers.size() - 1) / peers.size(), peers.size());
    }

    void abort(int status, std::string_view message) override {
        print_message(message);
        pmix_.abort(status, "", nullptr, 0);
    }

    void leave(bool active) override {
        if (active) abort_for_skipped_finalize();
        pmix_.finalize(nullptr, 0);
    }

private:
    struct Free {
        void operator()(void* memory) const { std::free(memory); }
    };
    template <class Item>
    using Owned = std::unique_ptr<Item, Free>;
    using Value = Owned<pmix_value_t>;

    static std::string key_for(std::string_view name) { return fmt::format("tern.{}", name); }

    // A tree, as PMIx has no key that any rank may put: PMIx 4.2 prints errors when asked for a missing key of no
    // particular rank, and Slurm has no PMIx_Publish. After a fence the look-ups stay within the machine.
    int gather_objector(const Job& job, const std::string& name, int own) override {
        constexpr long fan_in = 32;
        for (long stride = 1; stride < job.size; stride *= fan_in) {
            const std::string level = fmt::format("{}_{}", name, stride);
            const bool gathers = job.rank % (stride * fan_in) == 0;
            if (!gathers && job.rank % stride == 0) publish(level, encode(own));
            fence();
            if (!gathers) continue;
            const long end = std::min<long>(job.size, job.rank + stride * fan_in);
            for (long other = job.rank + stride; other < end && own == nobody; other += stride)
                own = decode<int>(lookup(static_cast<int>(other), level));
        }
        return own;
    }

    void check(pmix_status_t status, const char* call) const {
        if (status != PMIX_SUCCESS)
            fail(ErrorClass::other, "cannot talk to the launcher: {}: {}", call, pmix_.error_string(status));
    }

    Value get(pmix_rank_t rank, const char* key, std::span<const pmix_info_t> directives) const {
        pmix_proc_t process = self_;
        process.rank = rank;
        pmix_value_t* value = nullptr;
        return Value(pmix_.get(&process, key, directives.data(), directives.size(), &value) == PMIX_SUCCESS ? value
                                                                                                            : nullptr);
    }

    // 0 if the launcher did not give it.
    int number(pmix_rank_t rank, const char* key) const {
        const Value value = get(rank, key, std::array{pmix_flag(PMIX_OPTIONAL)});
        return value && (value->type == PMIX_UINT32 || value->type == PMIX_INT) ? static_cast<int>(value->data.uint32)
                                                                                : 0;
    }

    // Empty if the launcher did not give it.
    std::string job_text(const char* key) const {
        const Value value = get(PMIX_RANK_WILDCARD, key, std::array{pmix_flag(PMIX_OPTIONAL)});
        const Owned<char> text(value && value->type == PMIX_STRING ? value->data.string : nullptr);
        return text ? text.get() : "";
    }

    PmixLibrary pmix_;
    pmix_proc_t self_{};
};

}  // namespace

std::unique_ptr<Client> connect_by_pmix(Job& job) {
    plug_standard_streams();
    return std::make_unique<PmixClient>(job);
}

}  // namespace tern::launch
