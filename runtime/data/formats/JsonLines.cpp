#include "runtime/data/formats/JsonLines.h"

#include "runtime/data/formats/Limits.h"
#include "runtime/data/formats/TextInput.h"
#include "runtime/data/formats/Values.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <set>
#include <unordered_map>

namespace gnnc::data {
namespace {

/// Reads the next object of a file as pairs of a heading and a cell's text.
class JsonRecords final : public nlohmann::json::json_sax_t {
public:
  explicit JsonRecords(const std::filesystem::path &Path) : Lines(Path) {}

  bool next() {
    while (Lines.next()) {
      if (trimmed(Lines.text()).empty())
        continue;
      Pairs.clear();
      Path.clear();
      return nlohmann::json::sax_parse(Lines.text(), this);
    }
    return false;
  }

  std::string place() const { return Lines.place(); }

  std::vector<std::pair<std::string, std::string>> Pairs;
  /// The headings that have held a list of objects, which no cell can.
  std::set<std::string> Nested;

  bool null() override { return add(Lists > 0 ? "NaN" : "", Kind::Null); }
  bool boolean(bool Value) override {
    return add(Value ? "true" : "false", Kind::Number);
  }
  bool number_integer(int64_t Value) override {
    return add(fmt::format_int(Value).c_str(), Kind::Number);
  }
  bool number_unsigned(uint64_t Value) override {
    return add(fmt::format_int(Value).c_str(), Kind::Number);
  }
  bool number_float(double, const std::string &Text) override {
    return add(Text, Kind::Number);
  }
  bool string(std::string &Text) override { return add(Text, Kind::Text); }
  bool binary(binary_t &) override { return true; }

  bool start_object(size_t) override {
    constexpr size_t Deepest = 64;
    if (Lists > 0)
      Nested.insert(Path);
    else if (Starts.size() == Deepest)
      throw LimitError(fmt::format("{}: objects are nested over {} deep, which "
                                   "is the limit",
                                   place(), Deepest));
    else
      Starts.push_back(Path.size());
    return true;
  }

  bool key(std::string &Key) override {
    if (Lists > 0)
      return true;
    Path.resize(Starts.back());
    Path += Starts.size() > 1 ? "." : "";
    Path += Key;
    return true;
  }

  bool end_object() override {
    if (Lists == 0)
      Starts.pop_back();
    return true;
  }

  bool start_array(size_t) override {
    requireObject();
    if (Lists++ == 0) {
      Numbers.clear();
      Words.clear();
      AnyText = false;
    }
    return true;
  }

  bool end_array() override {
    if (--Lists > 0)
      return true;
    if (AnyText || Numbers.empty())
      Pairs.emplace_back(Path, Words.substr(Words.empty() ? 0 : 1));
    else
      Pairs.emplace_back(Path, "[" + Numbers.substr(1) + "]");
    return true;
  }

  bool parse_error(size_t Byte, const std::string &Token,
                   const nlohmann::json::exception &) override {
    throw Error(fmt::format(
        "{}: the line is not one JSON object: at byte {}, {} is wrong or is "
        "cut short{}",
        place(), Byte,
        quote(std::string_view(Token).substr(
            Token.size() - std::min<size_t>(Token.size(), 20))),
        Token.ends_with('N') || Token.ends_with('I')
            ? "; write null for NaN, and \"inf\" for Infinity"
            : ""));
  }

private:
  enum class Kind : uint8_t { Null, Number, Text };

  void requireObject() const {
    if (Starts.empty())
      throw Error(place() + ": each line of JSON Lines must be an object, such "
                            "as {\"id\": 1}");
  }

  bool add(std::string_view Text, Kind Of) {
    requireObject();
    if (Lists == 0) {
      Pairs.emplace_back(Path, Text);
      return true;
    }
    AnyText |= Of == Kind::Text;
    (Numbers += ',') += Text;
    if (Of != Kind::Null)
      (Words += '|') += Text;
    return true;
  }

  LineReader Lines;
  std::string Path;
  /// The length of `Path` at the start of each open object.
  std::vector<size_t> Starts;
  /// How many lists are open, and their items in each of the two forms.
  size_t Lists = 0;
  std::string Numbers, Words;
  bool AnyText = false;
};

class JsonRows final : public RowSource {
public:
  JsonRows(const std::filesystem::path &Path, std::vector<std::string> Names)
      : Records(Path) {
    Origin = Path;
    Headings = std::move(Names);
    Cells.resize(Headings.size());
    for (size_t I = 0; I < Headings.size(); ++I)
      Columns.emplace(Headings[I], I);
  }

  bool next() override {
    std::ranges::fill(Cells, Cell{});
    if (!Records.next())
      return false;
    for (const auto &[Heading, Text] : Records.Pairs) {
      const auto Found = Columns.find(Heading);
      if (Found == Columns.end())
        continue;
      if (Cells[Found->second].Data != nullptr)
        throw Error(fmt::format("{}: the key {} appears twice", place(0),
                                quote(Heading)));
      Cells[Found->second] = Cell::of(Text);
    }
    return true;
  }

  std::string place(size_t) const override { return Records.place(); }

private:
  JsonRecords Records;
  std::unordered_map<std::string, size_t> Columns;
};

} // namespace

std::vector<std::string>
findJsonHeadings(std::span<const std::filesystem::path> Files) {
  std::vector<std::string> Headings;
  std::set<std::string> Seen, Nested;
  for (const std::filesystem::path &Path : Files) {
    JsonRecords Records(Path);
    while (Records.next()) {
      for (const auto &Pair : Records.Pairs)
        if (Seen.insert(Pair.first).second)
          Headings.push_back(Pair.first);
      if (Headings.size() > MaxColumns)
        throw LimitError(fmt::format("{}: there are over {} different keys, "
                                     "which is the limit",
                                     Records.place(), MaxColumns));
    }
    for (const std::string &Heading : Records.Nested)
      if (Nested.insert(Heading).second)
        noteOnce(fmt::format("{}: the key {} is left out: it holds lists of "
                             "objects, which need a table of their own",
                             Path.string(), quote(Heading)));
  }
  std::erase_if(Headings,
                [&](const std::string &Name) { return Nested.contains(Name); });
  if (Headings.empty())
    throw Error(Files.front().string() + ": no line has a key with a value");
  return Headings;
}

Rows openJsonLines(const std::filesystem::path &Path,
                   std::vector<std::string> Headings) {
  return std::make_unique<JsonRows>(Path, std::move(Headings));
}

} // namespace gnnc::data
