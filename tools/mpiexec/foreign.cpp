#include "mpiexec/foreign.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "launch/text.hpp"
#include "mpiexec/environment.hpp"
#include "mpiexec/input.hpp"

namespace tern::mpiexec {
namespace {

// `patterns` are a shell's, with spaces between them.
bool matches_any(std::string_view patterns, std::string_view word) {
    return std::ranges::any_of(launch::split(patterns, " "), [&](std::string_view pattern) {
        return fnmatch(std::string(pattern).c_str(), std::string(word).c_str(), FNM_CASEFOLD) == 0;
    });
}

// One variable of another MPI, and what comes of it.
struct Translation {
    const Environment& environment;
    std::string value;

    Words variables;
    std::vector<ImpliedFlag> flags;
    bool ignored = false;

    bool is(std::string_view patterns) const { return matches_any(patterns, value); }
    bool is_off() const { return launch::means_off(value); }
    bool lists(std::string_view patterns) const {
        return std::ranges::any_of(launch::split(value, "^,:"),
                                   [&](std::string_view item) { return matches_any(patterns, item); });
    }
    void imply(const char* flag, std::string text) { flags.push_back({"", flag, std::move(text)}); }
    void use_provider(const std::string& filter) { variables.push_back("FI_PROVIDER=" + filter); }
    void avoid_shared_memory() { variables.emplace_back("TERN_TRANSPORT=net"); }
};

// Under the layers ucx and cm, Open MPI's messages do not take these transports.
void translate_btl(Translation& t) {
    if (matches_any("ucx cm", t.environment.get("OMPI_MCA_pml"))) return;
    if (t.value.starts_with('^')) {
        if (t.lists("sm vader")) t.avoid_shared_memory();
        if (t.lists("tcp")) t.use_provider("^tcp,net,sockets,udp");
        t.ignored = t.lists("openib ofi uct");
    } else if (t.lists("tcp openib ofi uct usnic ugni")) {
        if (!t.lists("sm vader smcuda")) t.avoid_shared_memory();
        if (!t.lists("ofi uct usnic ugni") && t.lists("tcp") != t.lists("openib"))
            t.use_provider(t.lists("tcp") ? "tcp" : "verbs");
    }
}

void translate_ucx_transports(Translation& t) {
    if (!t.value.starts_with('^') && t.lists("tcp") && !t.lists("all ib rc* ud* dc* ugni*"))
        t.use_provider("tcp");
    else
        t.ignored = !t.is("all");
}

void translate_intel_fabrics(Translation& t) {
    if (!t.lists("shm")) t.avoid_shared_memory();
    if (t.lists("tcp")) t.use_provider("tcp");
    t.ignored = t.lists("dapl ofa tmi");
}

void translate_intel_domain(Translation& t) {
    const std::string size = t.is("omp omp:compact") ? t.environment.get("OMP_NUM_THREADS") : t.value;
    if (t.is("core socket numa node"))
        t.imply("bind-to", t.value);
    else if (t.is("cache[123]"))
        t.imply("bind-to", fmt::format("l{}cache", t.value.back()));
    else if (launch::to_number(size))
        t.imply("bind-to", fmt::format("hwthread:{}:overload-allowed", size));
    else
        t.ignored = !t.is("auto auto:compact");
}

// Each processor of a range is for a rank of its own.
void translate_intel_list(Translation& t) {
    constexpr int most_processors = 8192;
    std::string lists;
    for (const std::string_view range : launch::split(t.value, ",")) {
        const int first = launch::to_number(range.substr(0, range.find('-'))).value_or(-1);
        const int last = launch::to_number(range.substr(range.find('-') + 1)).value_or(-1);
        t.ignored = t.ignored || first < 0 || last < first || last >= most_processors;
        for (int id = first; id <= last && !t.ignored; ++id) lists += fmt::format("{},", id);
    }
    if (!t.ignored) t.imply("bind-to", "user:" + lists);
}

void translate_mvapich_list(Translation& t) {
    if (t.environment.get("MV2_ENABLE_AFFINITY") == "0" || t.environment.get("MVP_ENABLE_AFFINITY") == "0") return;
    std::string lists = t.value;
    std::ranges::replace(lists, ',', '+');
    std::ranges::replace(lists, ':', ',');
    t.imply("bind-to", "user:" + lists);
}

struct ForeignSetting {
    std::string_view names;
    void (*translate)(Translation&);
};

// The first that fits counts.
constexpr ForeignSetting foreign_settings[] = {
    {"OMPI_MCA_btl_tcp_if_??clude OMPI_MCA_btl_openib_if_??clude UCX_NET_DEVICES MV2_IBA_HCA "
     "MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE HYDRA_IFACE I_MPI_HYDRA_IFACE",
     [](Translation& t) { t.variables.emplace_back("TERN_INTERFACE="); }},

    {"I_MPI_OFI_PROVIDER MPIR_CVAR_OFI_USE_PROVIDER OMPI_MCA_*_ofi_provider_include",
     [](Translation& t) { t.use_provider(t.value); }},
    {"OMPI_MCA_*_ofi_provider_exclude", [](Translation& t) { t.use_provider('^' + t.value); }},
    {"OMPI_MCA_btl", translate_btl},
    {"OMPI_MCA_mtl",
     [](Translation& t) {
         if (t.is("psm2")) t.use_provider("psm2");
         t.ignored = !t.is("psm2 ofi");
     }},
    {"OMPI_MCA_pml", [](Translation& t) { t.ignored = !t.is("ob1 cm ^ucx"); }},
    {"UCX_TLS", translate_ucx_transports},
    {"I_MPI_FABRICS", translate_intel_fabrics},
    {"MPIR_CVAR_NOLOCAL MPIR_CVAR_NO_LOCAL MPICH_NOLOCAL MPICH_NO_LOCAL",
     [](Translation& t) {
         if (!t.is_off()) t.avoid_shared_memory();
     }},

    {"*_MCA_hwloc_*_binding_policy HYDRA_BINDING", [](Translation& t) { t.imply("bind-to", t.value); }},
    {"*_MCA_rmaps_*_mapping_policy HYDRA_MAPPING", [](Translation& t) { t.imply("map-by", t.value); }},
    {"*_MCA_rmaps_*_ranking_policy", [](Translation& t) { t.imply("rank-by", t.value); }},
    {"*_MCA_hwloc_*_cpu_set *_MCA_hwloc_*_cpu_list", [](Translation& t) { t.imply("cpu-set", t.value); }},
    {"I_MPI_PERHOST",
     [](Translation& t) {
         t.ignored = !launch::to_number(t.value);
         if (!t.ignored) t.imply("ppn", t.value);
     }},
    {"I_MPI_PIN MV2_ENABLE_AFFINITY MVP_ENABLE_AFFINITY",
     [](Translation& t) {
         if (t.is_off()) t.imply("bind-to", "none");
     }},
    {"I_MPI_PIN_DOMAIN", translate_intel_domain},
    {"I_MPI_PIN_PROCESSOR_LIST", translate_intel_list},
    {"MV2_CPU_MAPPING MVP_CPU_MAPPING", translate_mvapich_list},
    {"OMPI_MCA_mpi_ft_enable", [](Translation& t) { t.imply("with-ft", t.is_off() ? "no" : "ulfm"); }},

    // These allow what is always allowed here, or change only what the other MPI says.
    {"*_MCA_*oversubscribe *_MCA_*warn* *_MCA_*verbose *_MCA_*help* *_MCA_*single_copy_mechanism "
     "*_MCA_mpi_yield_when_idle",
     [](Translation&) {}},
    {"*_MCA_hwloc_* *_MCA_rmaps_* *_MCA_*_if_??clude *_MCA_*sh_agent *_MCA_*hostfile I_MPI_PIN_* I_MPI_*HOST_FILE "
     "HYDRA_HOST_FILE HYDRA_MEMBIND MV[2P]_*BINDING_* MPICH_OFI_NIC_* MPICH_RANK_REORDER_*",
     [](Translation& t) { t.ignored = true; }},
};

}  // namespace

std::vector<ImpliedFlag> translate_foreign_settings(Options& options) {
    Environment given;
    given.assign(options.variables);
    for (const Section& section : options.sections) given.assign(section.program.variables);
    Environment all = Environment::of_this_process();
    all.assign(given.assignments());

    std::vector<ImpliedFlag> flags;
    Words translated;  // of two, the later counts
    for (const Environment* level : {&given, &all}) {
        for (const std::string& assignment : level->assignments()) {
            const std::string name = assignment.substr(0, assignment.find('='));
            Translation translation{all, level->get(name)};
            if (translation.value.empty() || (level == &all && !given.get(name).empty())) continue;
            if (!matches_any("*_MCA_* I_MPI_* HYDRA_* MPI* MV[2P]_* UCX_*", name)) continue;
            const auto* setting = std::ranges::find_if(
                foreign_settings, [&](const ForeignSetting& each) { return matches_any(each.names, name); });
            if (setting != std::end(foreign_settings))
                setting->translate(translation);
            else
                translation.ignored = level == &given && matches_any("*_MCA_*", name);

            if (translation.ignored) options.ignored.push_back(fmt::format("{}={:?}", name, translation.value));
            for (const ImpliedFlag& flag : translation.flags) flags.push_back({name, flag.flag, flag.value});
            for (const std::string& variable : translation.variables) {
                if (level == &given || all.get(variable.substr(0, variable.find('='))).empty())
                    translated.insert(translated.begin(), variable);
            }
        }
    }
    options.variables.insert(options.variables.begin(), translated.begin(), translated.end());
    return flags;
}

}  // namespace tern::mpiexec
