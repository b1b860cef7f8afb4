#include "runtime/data/NameSets.h"

#include "runtime/data/formats/Values.h"

#include <nlohmann/json.hpp>

namespace gnnc::data {
namespace {

void addSetMember(std::vector<std::string> &Members, std::string_view Name) {
  if (!trimmed(Name).empty())
    Members.emplace_back(trimmed(Name));
}

/// Removes the quoted text that starts `Text`. Nothing if it does not end.
std::optional<std::string> takeQuotedName(std::string_view &Text) {
  std::string Name;
  size_t End = 1;
  for (; End < Text.size() && Text[End] != Text[0]; ++End) {
    End += Text[End] == '\\' && End + 1 < Text.size() ? 1 : 0;
    Name += Text[End];
  }
  if (End == Text.size())
    return std::nullopt;
  const std::string_view Quoted = Text.substr(0, End + 1);
  Text.remove_prefix(Quoted.size());
  if (Quoted.find('\\') == std::string_view::npos)
    return Name;
  // JSON may spell any letter as an escape.
  const auto Json =
      nlohmann::json::parse(Quoted, nullptr, /*allow_exceptions=*/false);
  return Json.is_string() ? Json.get<std::string>() : Name;
}

/// Nothing if `Items` is not the inside of a list.
std::optional<std::vector<std::string>> listedNames(std::string_view Items) {
  std::vector<std::string> Members;
  while (!(Items = trimmed(Items)).empty()) {
    if (Items[0] == '"' || Items[0] == '\'') {
      const auto Name = takeQuotedName(Items);
      if (!Name)
        return std::nullopt;
      addSetMember(Members, *Name);
      continue;
    }
    const std::string_view Bare = Items.substr(0, Items.find(','));
    if (Bare.find_first_of("[]{}") != std::string_view::npos)
      return std::nullopt;
    addSetMember(Members, Bare);
    Items.remove_prefix(std::min(Bare.size() + 1, Items.size()));
  }
  return Members;
}

} // namespace

std::vector<std::string> splitNames(std::string_view Text,
                                    std::string_view Separator) {
  if (const std::string_view List = trimmed(Text);
      (List.starts_with('[') && List.ends_with(']')) ||
      (List.starts_with('{') && List.ends_with('}')))
    if (auto Listed = listedNames(List.substr(1, List.size() - 2)))
      return std::move(*Listed);
  std::vector<std::string> Members;
  for (const std::string_view Name : splitAt(Text, Separator))
    addSetMember(Members, Name);
  return Members;
}

} // namespace gnnc::data
