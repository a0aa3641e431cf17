#include "tern/report/results.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "base/error.hpp"
#include "launch/text.hpp"

namespace tern::command {
namespace {

using Json = nlohmann::json;
using CsvRow = std::vector<std::string>;

std::vector<CsvRow> split_csv(std::string_view text) {
    std::vector<CsvRow> rows{{""}};
    bool quoted = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char letter = text[at];
        if (letter == '"' && !(quoted && text.substr(at + 1).starts_with('"') && ++at)) {
            quoted = !quoted;
        } else if (letter == ',' && !quoted) {
            rows.back().emplace_back();
        } else if ((letter == '\n' || letter == '\r') && !quoted) {
            rows.push_back({""});
        } else {
            rows.back().back() += letter;
        }
    }
    std::erase_if(rows, [](const CsvRow& row) { return row == CsvRow(row.size()); });
    return rows;
}

// Each record has the fields of a CSV row.
std::vector<Json> records_in_csv(std::string_view text) {
    const std::vector<CsvRow> rows = split_csv(text);
    if (rows.empty() || rows[0][0] != "tern_bench")
        fail(ErrorClass::io, "it is neither JSON nor a CSV whose first line starts with \"tern_bench,\"");
    std::vector<Json> records(rows.size() - 1);
    for (std::size_t row = 1; row < rows.size(); ++row) {
        if (rows[row].size() != rows[0].size())
            fail(ErrorClass::io, "row {} has {} fields, but the header {}", row + 1, rows[row].size(), rows[0].size());
        for (std::size_t column = 0; column < rows[0].size(); ++column) {
            const std::string& name = rows[0][column];
            const std::string& field = rows[row][column];
            const bool is_text = name == "label" || name == "benchmark" || name == "unit";
            records[row - 1][name] =
                is_text ? Json(field.substr(field.starts_with('\''))) : Json::parse(field, nullptr, false);
            if (!is_text && !records[row - 1][name].is_number())
                fail(ErrorClass::io, "{} in row {} is \"{}\", which is no number", name, row + 1, field);
        }
    }
    return records;
}

std::vector<Json> records_in_json(std::string_view text) {
    Json file = Json::parse(text);
    std::vector<Json> records = file.at("results");
    file.erase("results");
    for (Json& record : records) record.update(file);
    return records;
}

std::vector<Measurement> read_result_file(const std::string& path) try {
    const std::optional<std::string> bytes = launch::read_file(path);
    if (!bytes) fail_with_errno(ErrorClass::io, "cannot read it");
    std::string_view text = *bytes;
    if (constexpr std::string_view mark = "\xef\xbb\xbf"; text.starts_with(mark)) text.remove_prefix(mark.size());
    text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t\r\n")));

    std::vector<Measurement> measurements;
    for (const Json& each : text.starts_with('{') ? records_in_json(text) : records_in_csv(text)) {
        if (each.at("tern_bench") != 1)
            fail(ErrorClass::io, "its version is {}, but this Tern reads 1", each.at("tern_bench").dump());
        measurements.push_back({each.at("label"), each.at("benchmark"), each.at("unit"), each.at("ranks"),
                                each.at("bytes"), each.at("median"), each.at("low_quartile"),
                                each.at("high_quartile")});
    }
    if (measurements.empty()) fail(ErrorClass::io, "it holds no results");
    return measurements;
} catch (const std::exception& error) {
    fail(ErrorClass::io, "{}: {}", path, error.what());
}

}  // namespace

std::vector<Measurement> read_results(const std::vector<std::string>& paths) {
    std::vector<Measurement> all;
    std::set<std::string> points;
    const auto point = [](const Measurement& each) {
        return fmt::format("{} {} {} {}", each.label, each.benchmark, each.ranks, each.bytes);
    };
    for (const std::string& path : paths) {
        std::vector<Measurement> file = read_result_file(path);
        const bool clashes = std::any_of(file.begin(), file.end(),
                                         [&](const Measurement& each) { return points.contains(point(each)); });
        for (Measurement& each : file) {
            if (clashes) each.label += fmt::format(" ({})", path);
            points.insert(point(each));
            all.push_back(each);
        }
    }
    return all;
}

}  // namespace tern::command
