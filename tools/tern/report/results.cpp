#include "tern/report/results.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.hpp"
#include "launch/text.hpp"

namespace tern::command {
namespace {

using Json = nlohmann::json;
using CsvRow = std::vector<std::string>;

struct Result {
    std::string label;
    std::string benchmark;
    std::string unit;
    double ranks;
    double bytes;
    Comparison::Measurement measurement;
};

std::string trimmed(std::string_view text) {
    text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t")));
    return std::string(text.substr(0, text.find_last_not_of(" \t") + 1));
}

std::vector<CsvRow> split_csv(std::string_view text, char separator) {
    std::vector<CsvRow> rows{{""}};
    bool quoted = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char letter = text[at];
        if (letter == '"' && !(quoted && text.substr(at + 1).starts_with('"') && ++at)) {
            quoted = !quoted;
        } else if (letter == separator && !quoted) {
            rows.back().emplace_back();
        } else if ((letter == '\n' || letter == '\r') && !quoted) {
            rows.push_back({""});
        } else {
            rows.back().back() += letter;
        }
    }
    for (CsvRow& row : rows) std::transform(row.begin(), row.end(), row.begin(), trimmed);
    std::erase_if(rows, [](const CsvRow& row) { return row == CsvRow(row.size()) || row[0].starts_with('#'); });
    return rows;
}

// The header comes first, in lower case.
std::vector<CsvRow> rows_with_header(std::string_view text) {
    for (const char separator : {',', ';', '\t'}) {
        std::vector<CsvRow> rows = split_csv(text, separator);
        if (rows.empty()) return rows;
        for (std::string& name : rows[0])
            for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
        if (std::count(rows[0].begin(), rows[0].end(), "tern_bench") > 0) return rows;
    }
    fail(ErrorClass::io, "it is neither JSON nor a CSV whose first line names the column \"tern_bench\"");
}

// Each record has the fields of a CSV row.
std::vector<Json> records_in_csv(std::string_view text) {
    if (text.starts_with("# tern-bench on"))
        fail(ErrorClass::io, "it is a table; run tern-bench with --format json or --format csv");
    static const std::set<std::string> numbers{"tern_bench", "ranks",        "bytes",
                                               "median",     "low_quartile", "high_quartile"};
    const std::vector<CsvRow> rows = rows_with_header(text);
    if (rows.empty()) return {};
    std::vector<Json> records(rows.size() - 1);
    for (std::size_t row = 1; row < rows.size(); ++row) {
        if (rows[row].size() != rows[0].size())
            fail(ErrorClass::io, "row {} has {} fields, but the header {}", row + 1, rows[row].size(), rows[0].size());
        for (std::size_t column = 0; column < rows[0].size(); ++column) {
            const std::string& name = rows[0][column];
            const std::string& field = rows[row][column];
            const bool is_text = !numbers.contains(name);
            records[row - 1][name] =
                is_text ? Json(field.substr(field.starts_with('\''))) : Json::parse(field, nullptr, false);
            if (!is_text && !records[row - 1][name].is_number())
                fail(ErrorClass::io, "{} in row {} is \"{}\", which is no number", name, row + 1, field);
        }
    }
    return records;
}

Json parse_json(std::string_view text) try { return Json::parse(text); } catch (const Json::parse_error& error) {
    if (error.byte > text.size()) fail(ErrorClass::io, "its JSON is cut short; did tern-bench finish?");
    const std::string_view before = text.substr(0, error.byte - 1);
    fail(ErrorClass::io, "its JSON is broken in line {}, column {}", std::count(before.begin(), before.end(), '\n') + 1,
         before.size() - before.rfind('\n'));
} catch (const Json::out_of_range&) {
    fail(ErrorClass::io, "it holds a number that is too large");
}

std::vector<Json> records_in_json(std::string_view text) {
    Json file = parse_json(text);
    if (!file.contains("tern_bench") || !file["results"].is_array())
        fail(ErrorClass::io, "it is JSON, but not tern-bench's, which has \"tern_bench\" and a list of \"results\"");
    std::vector<Json> records = file["results"];
    file.erase("results");
    for (Json& record : records)
        if (record.is_object()) record.update(file);
    return records;
}

Result result_in(const Json& record, std::size_t number) {
    const auto field = [&](const char* name, bool is_text) {
        if (!record.contains(name)) fail(ErrorClass::io, "result {} has no \"{}\"", number, name);
        if (is_text ? !record[name].is_string() : !record[name].is_number())
            fail(ErrorClass::io, "\"{}\" of result {} is {}, which is no {}", name, number, record[name].dump(),
                 is_text ? "text" : "number");
        return record[name];
    };
    const auto text = [&](const char* name) { return field(name, true).get<std::string>(); };
    const auto value = [&](const char* name) { return field(name, false).get<double>(); };
    if (value("tern_bench") != 1) fail(ErrorClass::io, "its version is {}, but this Tern reads 1", value("tern_bench"));
    return {text("label"),  text("benchmark"), text("unit"),
            value("ranks"), value("bytes"),    {value("median"), value("low_quartile"), value("high_quartile")}};
}

std::vector<Result> read_result_file(const std::string& path) try {
    const std::optional<std::string> bytes = launch::read_file(path);
    if (!bytes) fail_with_errno(ErrorClass::io, "cannot read it");
    std::string_view text = *bytes;
    if (constexpr std::string_view mark = "\xef\xbb\xbf"; text.starts_with(mark)) text.remove_prefix(mark.size());
    const bool is_json = text.find_first_of("{[") == text.find_first_not_of(" \t\r\n") && text.find('{') != text.npos;

    std::vector<Result> results;
    for (const Json& each : is_json ? records_in_json(text) : records_in_csv(text))
        results.push_back(result_in(each, results.size() + 1));
    if (results.empty()) fail(ErrorClass::io, "it holds no results");
    return results;
} catch (const std::exception& error) {
    fail(ErrorClass::io, "{}: {}", path, error.what());
}

// Adds `fresh` unless the list has one with the same name.
template <class Item>
std::size_t place_in(std::vector<Item>& list, const Item& fresh, std::string Item::*name) {
    const std::size_t place =
        std::find_if(list.begin(), list.end(), [&](const Item& each) { return each.*name == fresh.*name; }) -
        list.begin();
    if (place == list.size()) list.push_back(fresh);
    return place;
}

}  // namespace

Comparison Comparison::read(const std::vector<std::string>& paths) {
    Comparison all;
    std::set<std::string> points;
    const auto point = [](const Result& each) {
        return fmt::format("{} {} {} {}", each.label, each.benchmark, each.ranks, each.bytes);
    };
    for (const std::string& path : paths) {
        std::vector<Result> file = read_result_file(path);
        const bool clashes =
            std::any_of(file.begin(), file.end(), [&](const Result& each) { return points.contains(point(each)); });
        for (Result& each : file) {
            if (clashes) each.label += fmt::format(" ({})", path);
            points.insert(point(each));
            const std::size_t source = place_in(all.sources, {each.label}, &Source::label);
            if (std::vector<std::string>& own = all.sources[source].paths; own.empty() || own.back() != path)
                own.push_back(path);
            const std::string title =
                fmt::format("{}, {} rank{} ({})", each.benchmark, each.ranks, each.ranks == 1 ? "" : "s", each.unit);
            all.benchmarks[place_in(all.benchmarks, {title, each.unit}, &Benchmark::title)]
                .by_source[source][each.bytes] = each.measurement;
        }
    }
    return all;
}

}  // namespace tern::command
