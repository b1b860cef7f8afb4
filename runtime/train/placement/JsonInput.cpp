#include "runtime/train/placement/JsonInput.h"

#include "runtime/support/Error.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <set>

namespace gnnc {

// Each rank reads it, so a pipe will not do.
std::string readSmallFile(const std::filesystem::path &Path) {
  if (std::error_code Ignored; std::filesystem::exists(Path, Ignored) &&
                               !std::filesystem::is_regular_file(Path, Ignored))
    throw Error(Path.string() + " is not a regular file");
  std::ifstream File(Path, std::ios::binary);
  if (!File)
    throwSystemError("cannot read " + Path.string());
  return {std::istreambuf_iterator<char>(File), {}};
}

JsonInput::JsonInput(std::string_view Text, std::string From)
    : Origin(std::move(From)) {
  using Event = nlohmann::json::parse_event_t;
  constexpr int Deepest = 16;
  std::vector<std::set<std::string>> OpenObjects;
  // The library would silently keep the last value of a repeated key.
  auto Check = [&](int Depth, Event Next, const nlohmann::json &Parsed) {
    if (Depth > Deepest)
      fail("its values are nested too deeply");
    if (Next == Event::object_start)
      OpenObjects.emplace_back();
    else if (Next == Event::object_end)
      OpenObjects.pop_back();
    else if (Next == Event::key &&
             !OpenObjects.back().insert(Parsed.get<std::string>()).second)
      fail("the key " + quote(Parsed.get<std::string>()) + " is given twice");
    return true;
  };
  try {
    Value =
        std::make_shared<nlohmann::json>(nlohmann::json::parse(Text, Check));
  } catch (const nlohmann::json::exception &Problem) {
    std::string Why = Problem.what();
    fail("this is not JSON:" + Why.substr(Why.find(']') + 1));
  }
}

std::string JsonInput::place() const {
  return Path.empty() ? Origin : Origin + ": " + Path;
}

void JsonInput::fail(const std::string &Why) const {
  throw Error(place() + ": " + Why);
}

std::string JsonInput::text() const { return Value->dump(); }

JsonInput JsonInput::child(const nlohmann::json &Inner,
                           const std::string &Step) const {
  JsonInput Child = *this;
  Child.Value = {Value, &Inner};
  Child.Path += Step;
  return Child;
}

void JsonInput::checkVersion() const {
  if (JsonInput Version = at("format_version"); *Version.Value != 1)
    Version.fail("this trainer reads version 1, not " + quote(Version.text()));
}

std::vector<std::string> JsonInput::keys() const {
  if (!Value->is_object())
    fail("expected an object, not " + quote(text()));
  std::vector<std::string> Keys;
  for (const auto &Each : Value->items())
    Keys.push_back(Each.key());
  return Keys;
}

void JsonInput::allowOnly(Names Keys) const {
  for (const std::string &Key : keys())
    if (std::ranges::count(Keys, Key) == 0)
      fail(fmt::format("it has no key {}; it takes {}", quote(Key),
                       fmt::join(Keys, ", ")));
}

std::optional<JsonInput> JsonInput::find(const std::string &Key) const {
  if (std::ranges::count(keys(), Key) == 0)
    return std::nullopt;
  return child(Value->at(Key), Path.empty() ? Key : "." + Key);
}

JsonInput JsonInput::at(const std::string &Key) const {
  if (std::optional<JsonInput> Found = find(Key))
    return *Found;
  fail("the key " + quote(Key) + " is missing");
}

std::vector<JsonInput> JsonInput::items() const {
  if (!Value->is_array() || Value->empty())
    fail("expected a list that is not empty, not " + quote(text()));
  std::vector<JsonInput> Items;
  for (const nlohmann::json &Each : *Value)
    Items.push_back(child(Each, fmt::format("[{}]", Items.size())));
  return Items;
}

int64_t JsonInput::whole(int64_t Least, int64_t Most) const {
  if (!Value->is_number_integer() ||
      Value->get<double>() < static_cast<double>(Least) ||
      Value->get<double>() > static_cast<double>(Most))
    fail(fmt::format("expected a whole number from {} to {}, not {}", Least,
                     Most, quote(text())));
  return Value->get<int64_t>();
}

double JsonInput::number(double Least, double Most) const {
  if (!Value->is_number() || Value->get<double>() < Least ||
      Value->get<double>() > Most)
    fail(fmt::format("expected a number from {:g} to {:g}, not {}", Least, Most,
                     quote(text())));
  return Value->get<double>();
}

bool JsonInput::isSecondOf(std::string_view One, std::string_view Other) const {
  std::string Word = Value->is_string() ? Value->get<std::string>() : text();
  if (Word != One && Word != Other)
    fail(fmt::format("expected {} or {}, not {}", One, Other, quote(Word)));
  return Word == Other;
}

} // namespace gnnc
